package cli

import (
	"context"

	"github.com/sandbox/sandbox/internal/inflight"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// nextTurn is the reason that a harness gives when a new turn replaces one whose
// commands should finish.
const nextTurn = "cancelled-for-next-turn"

type cancelResult struct {
	ID          string   `json:"id"`
	Reason      string   `json:"reason"`
	Interrupted int      `json:"interrupted"`
	Notes       []string `json:"notes"`
}

func cancelCommand() *command {
	var ref, reason string
	return &command{
		name: "cancel", synopsis: "<id> [--reason TEXT]",
		summary: "End the execs that are running in a sandbox",
		about: "Each returns at once with exit 130, and is never run again. The sandbox and its\n" +
			"files stay. With nothing running, nothing happens.",
		examples: []string{"sandbox cancel work --reason 'the user pressed Esc'"},
		params:   []param{idParam(&ref)},
		flags:    []flag{textFlag("reason", "TEXT", &reason, "passed on to each exec's result; "+nextTurn+" interrupts nothing")},
		run: func(ctx context.Context, s *session) error {
			t, err := s.resolve(ctx, ref)
			if err != nil {
				return err
			}
			var ours int
			var others sandbox.Interrupted
			if reason != nextTurn {
				ours, err = inflight.Cancel(ctx, t.env, t.id, t.namespace, reason, func() (err error) {
					others, err = t.Interrupt(ctx, t.id)
					return err
				})
			}
			if err != nil {
				return err
			}
			for _, note := range others.Notes {
				s.progress.warn(note)
			}
			return printJSON(cancelResult{ID: t.id, Reason: reason, Interrupted: ours + others.Execs, Notes: list(others.Notes)})
		},
	}
}
