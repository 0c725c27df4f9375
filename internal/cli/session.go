package cli

import (
	"context"
	"os"

	"github.com/sandbox/sandbox/box"
)

// A session is what a command works with.
type session struct {
	*box.Client
	config   box.Config
	progress *progress
}

// newSession reads the environment, and calls nothing.
func newSession(c *command, verbose bool) (s *session, err error) {
	s = &session{progress: newProgress(verbose)}
	s.config = box.Config{Env: os.Environ(), NoSessions: !c.longLived, Warn: s.progress.warn}
	if verbose {
		s.config.Trace = s.progress.trace
	}
	s.Client, err = box.New(s.config)
	return s, err
}

// withBox is the run of a command whose first argument is a box.
func withBox(ref *string, run func(ctx context.Context, s *session, b *box.Box) error) func(context.Context, *session) error {
	return func(ctx context.Context, s *session) error {
		b, err := s.Open(ctx, *ref)
		if err != nil {
			return err
		}
		return run(ctx, s, b)
	}
}
