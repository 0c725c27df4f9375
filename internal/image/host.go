package image

import (
	"archive/tar"
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/sandbox"
)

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
