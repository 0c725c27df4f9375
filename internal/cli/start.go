package cli

import (
	"context"

	"github.com/sandbox/sandbox/internal/sandbox"
)

func startCommand() *command {
	var ref, caFile string
	return &command{
		name: "start", synopsis: "<id>",
		summary: "Start a stopped sandbox, or bring a kept volume back",
		about: "A kept volume gets a new box with its old settings, and with the dependencies\n" +
			"that its manifests ask for now.",
		examples: []string{"sandbox start work"},
		params:   []param{idParam(&ref)},
		flags:    []flag{pathFlag("ca-file", "FILE", &caFile, "more CA certificates, if a kept volume needs an install")},
		run: func(ctx context.Context, s *session) error {
			t, stopper, err := s.stopper(ctx, ref)
			if err != nil {
				return err
			}
			notes, err := stopper.Start(ctx, sandbox.StartRequest{ID: t.id, CAFile: caFile, Progress: s.progress.listener()})
			if err != nil {
				return err
			}
			s.progress.end(true)
			notes = distinct(notes)
			for _, note := range notes {
				s.progress.warn(note)
			}
			return printJSON(stateResult{ID: t.id, State: sandbox.Running, Notes: notes})
		},
	}
}
