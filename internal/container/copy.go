package container

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/guest/wire"
	"github.com/sandbox/sandbox/mounts"
)

// CopyIn unpacks a tar into dir, keeping its owners. The container need not run.
func (e *Engine) CopyIn(ctx context.Context, ref, dir string, tar io.Reader) error {
	var end tarEnd
	call := dockerexec.Command{Args: []string{"cp", "-", ref + ":" + dir}, Stdin: io.TeeReader(tar, &end)}
	return end.check(e.Docker.Run(ctx, call))
}

// CopyOut writes path as a tar. It cannot see a tmpfs, and until it ends the
// engine may hold up every other call on the container.
func (e *Engine) CopyOut(ctx context.Context, ref, path string, tar io.Writer) error {
	args := []string{"cp", ref + ":" + path, "-"}
	var end tarEnd
	call := dockerexec.Command{Args: args, Stdout: io.MultiWriter(tar, &end), MaxBytes: dockerexec.Unlimited}
	return end.check(e.Docker.Run(ctx, call))
}

// A tarEnd watches a stream for the zeros that close a tar: a docker client that is signalled can exit 0 half way.
type tarEnd struct{ zeros atomic.Int64 }

func (t *tarEnd) Write(p []byte) (int, error) {
	if n := int64(len(p) - len(bytes.TrimRight(p, "\x00"))); n == int64(len(p)) {
		t.zeros.Add(n)
	} else {
		t.zeros.Store(n)
	}
	return len(p), nil
}

func (t *tarEnd) check(result dockerexec.Result) error {
	const closingBytes = 1024
	if result.Err() == nil && t.zeros.Load() < closingBytes {
		return errors.New("docker cp ended before the end of the files")
	}
	return result.Err()
}

// ReadFile is CopyOut for one file of at most limit bytes. Anything else that
// has the name reads as empty.
func (e *Engine) ReadFile(ctx context.Context, ref, path string, limit int64) (data []byte, err error) {
	err = archive.Pipe(func(w io.Writer) error { return e.CopyOut(ctx, ref, path, w) }, func(r io.Reader) error {
		files := tar.NewReader(r)
		header, err := files.Next()
		if err != nil {
			return err
		}
		if header.Size > limit {
			return fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20)
		}
		data, err = io.ReadAll(files)
		_, _ = io.CopyN(io.Discard, r, limit) // lets docker finish
		return err
	})
	return data, err
}

// IsNoSuchPath reports whether a copy failed for want of its file, in the words
// of older and newer clients. Ask it before a cleanup's error is joined to the copy's.
func IsNoSuchPath(err error) bool {
	return says(err, "could not find the file", "no such container:path")
}

// GiveToGuest makes the guest the owner of volumes, new or not, that have not taken it from a folder of an image.
func (e *Engine) GiveToGuest(ctx context.Context, id, image string, volumes ...string) error {
	var all []mounts.Mount
	var packed bytes.Buffer // which never fails
	w := tar.NewWriter(&packed)
	for i, volume := range volumes {
		all = append(all, mounts.Volume(volume, fmt.Sprint("/volume-", i)))
		all[i].Labels = e.labels(id, RoleService) // only a service's is new
		_ = w.WriteHeader(&tar.Header{
			Name: all[i].Target[1:], Typeflag: tar.TypeDir, Mode: 0o755, Uid: wire.GuestUID, Gid: wire.GuestUID,
		})
	}
	_ = w.Close()
	scratch, err := e.CreateScratch(ctx, id, image, all...)
	if err != nil {
		return err
	}
	return errors.Join(e.CopyIn(ctx, scratch, "/", &packed), e.Remove(ctx, scratch))
}
