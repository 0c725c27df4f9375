package image

import (
	"context"
	"crypto/rand"
	"io"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/archive"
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
		ctx := context.WithoutCancel(ctx)
		left, _ := s.engine.Docker.Output(ctx, listUntagged("label="+mark)...)
		s.remove(ctx, strings.Fields(left)) // or a prune will
	}
	return err
}
