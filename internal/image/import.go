package image

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// labelImport tells the image of one import from any other.
const labelImport = labelOurs + ".import"

// Scratch returns the cached image called name, which has no base: its files
// are the tar that write writes, when the engine does not have it yet. The name
// must change with those files and with the namespace.
func (s *Store) Scratch(ctx context.Context, name string, write func(io.Writer) error) (string, error) {
	tag := depsRepository + ":" + name
	s.noteUse(tag)
	_, _, err := s.buildOnce(ctx, tag, func(old *imageInfo) bool { return old != nil }, func() error {
		return s.importTar(ctx, tag, nil, s.labels(true), write)
	})
	return tag, err
}

// The accounts that programs expect of any machine. This machine's stay behind.
const (
	hostPasswd = "root:x:0:0:root:/root:/bin/sh\ndaemon:x:1:1:daemon:/usr/sbin:/bin/false\n" +
		"nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n"
	hostGroup = "root:x:0:\ndaemon:x:1:\ntty:x:5:\nusers:x:100:\nnogroup:x:65534:\n"
)

func (s *Store) importHost(ctx context.Context, b *base) error {
	if err := s.checkArchitecture(ctx); err != nil {
		return err
	}
	entries := func(w *tar.Writer) error {
		return cmp.Or(w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "tmp", Mode: 0o1777}),
			writeUser(w, hostPasswd, hostGroup),
			b.host.AddTo(w, slices.Concat(rootFolders, mountPoints, []string{"/tmp"})...))
	}
	labels := s.labels(false, labelBase+"="+b.identity)
	return s.importTar(ctx, b.tag, b.host.Env(), labels, func(w io.Writer) error { return archive.Build(w, entries) })
}

func (s *Store) checkArchitecture(ctx context.Context) error {
	engine, err := s.engine.Docker.Detect(ctx)
	if err != nil || engine.Arch == runtime.GOARCH {
		return err
	}
	return sandbox.WithHint(
		fmt.Errorf("this machine's programs (%s) cannot run on the engine (%s)", runtime.GOARCH, engine.Arch),
		"let the engine pull its base images, or `docker load` one and name it with --image")
}

// importTar tags the image only once it is whole. If we are killed, docker
// sees its input end and imports what it has.
func (s *Store) importTar(ctx context.Context, tag string, env, labels []string, write func(io.Writer) error) error {
	var imageID string
	mark := labelImport + "=" + rand.Text()
	settings, err := changes(env, append(labels, mark))
	if err != nil {
		return err
	}
	err = archive.Pipe(write, func(r io.Reader) error {
		args := slices.Concat([]string{"import"}, settings, []string{"-"})
		result := s.engine.Docker.Run(ctx, dockerexec.Command{Args: args, Stdin: r, Timeout: buildTimeout})
		imageID = strings.TrimSpace(string(result.Stdout))
		return result.Err()
	})
	if err == nil {
		err = s.docker(context.WithoutCancel(ctx), "tag", imageID, tag).Err()
	}
	if err != nil { // the reply with the id may be what was lost
		s.discard(ctx, mark)
	}
	return err
}
