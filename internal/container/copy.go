package container

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/archive"
)

// CopyIn unpacks a tar into dir, keeping its owners. The container need not run.
func (e *Engine) CopyIn(ctx context.Context, ref, dir string, tar io.Reader) error {
	return e.Docker.Run(ctx, dockerexec.Command{Args: []string{"cp", "-", ref + ":" + dir}, Stdin: tar}).Err()
}

// CopyOut writes path as a tar. It cannot see a tmpfs, and until it ends the
// engine may hold up every other call on the container.
func (e *Engine) CopyOut(ctx context.Context, ref, path string, tar io.Writer) error {
	args := []string{"cp", ref + ":" + path, "-"}
	return e.Docker.Run(ctx, dockerexec.Command{Args: args, Stdout: tar, MaxBytes: dockerexec.Unlimited}).Err()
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
	return err != nil && (strings.Contains(err.Error(), "Could not find the file") || strings.Contains(err.Error(), "No such container:path"))
}
