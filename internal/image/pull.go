package image

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// firstAnswer is how long a pull that has a fallback may wait for the registry.
const firstAnswer = 10 * time.Second

var (
	errNoAnswer = fmt.Errorf("no answer from the registry in %v", firstAnswer)
	// noSuchImage is a registry's answer about one image, so others may pull. A
	// failure to connect can quote an address with "/manifests/" in it.
	noSuchImage = lazy.Regexp(`(?i)manifest\b|not found|does not exist`)
)

// pullAll pulls the refs that the engine lacks. An impatient pull gives up on a
// silent registry, and its failure is remembered.
func (s *Store) pullAll(ctx context.Context, refs []string, impatient bool, progress sandbox.Progress) error {
	for _, ref := range refs {
		if len(refs) > 1 && s.docker(ctx, "image", "inspect", ref).Err() == nil {
			continue
		}
		progress.Phase("Pulling " + ref)
		err := s.pull(ctx, ref, impatient, progress)
		if err == nil {
			s.remember(anyImage, "")
			continue
		}
		progress.Fail()
		subject := ref
		if !noSuchImage().MatchString(err.Error()) && !strings.Contains(strings.Split(ref, ":")[0], ".") {
			subject = anyImage // docker's default registry cannot be reached
		}
		err = fmt.Errorf("could not pull %s: %w", ref, err)
		if impatient && ctx.Err() == nil {
			s.remember(subject, err.Error())
		}
		return err
	}
	return nil
}

func (s *Store) pull(ctx context.Context, ref string, impatient bool, progress sandbox.Progress) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := time.AfterFunc(firstAnswer, func() { cancel(errNoAnswer) })
	defer patience.Stop()
	if !impatient {
		patience.Stop()
	}
	log := &text.Log{OnLine: func(line string) {
		if !strings.HasPrefix(line, "Using default tag") { // the client's own remark
			patience.Stop()
		}
		progress.Line(line)
	}}
	result := s.engine.Docker.Run(ctx, dockerexec.Command{Args: []string{"pull", ref}, Stdout: log})
	switch {
	case result.Err() == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case result.KilledBy != "" || len(result.Stderr) == 0:
		return result.Err()
	}
	message := strings.TrimPrefix(strings.Join(strings.Fields(string(result.Stderr)), " "), "Error response from daemon: ")
	return fmt.Errorf("%.300s", text.Line(text.Mask(message)))
}
