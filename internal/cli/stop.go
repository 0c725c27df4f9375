package cli

import (
	"context"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// stateResult is the JSON of stop and start.
type stateResult struct {
	ID    string   `json:"id"`
	State string   `json:"state"`
	Notes []string `json:"notes"`
}

func stopCommand() *command {
	var ref string
	return &command{
		name: "stop", synopsis: "<id>",
		summary:  "Stop a sandbox, keeping its files",
		about:    "Ends its processes and empties /tmp. The next exec or shell starts it again.",
		examples: []string{"sandbox stop work"},
		params:   []param{idParam(&ref)},
		run: withBox(&ref, func(ctx context.Context, _ *session, b *box.Box) error {
			if err := b.Stop(ctx); err != nil {
				return err
			}
			return printJSON(stateResult{ID: b.ID, State: sandbox.Stopped, Notes: []string{}})
		}),
	}
}
