package cli

import (
	"context"

	"github.com/sandbox/sandbox/internal/inflight"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// stateResult is the JSON of stop and start.
type stateResult struct {
	ID    string        `json:"id"`
	State sandbox.State `json:"state"`
	Notes []string      `json:"notes"`
}

func stopCommand() *command {
	var ref string
	return &command{
		name: "stop", synopsis: "<id>",
		summary:  "Stop a sandbox, keeping its files",
		about:    "Ends its processes and empties /tmp. The next exec or shell starts it again.",
		examples: []string{"sandbox stop work"},
		params:   []param{idParam(&ref)},
		run: func(ctx context.Context, s *session) error {
			t, stopper, err := s.stopper(ctx, ref)
			if err != nil {
				return err
			}
			if _, err := inflight.Cancel(ctx, t.env, t.id, t.namespace, "", func() error { return stopper.Stop(ctx, t.id) }); err != nil {
				return err
			}
			return printJSON(stateResult{ID: t.id, State: sandbox.Stopped, Notes: []string{}})
		},
	}
}

func (s *session) stopper(ctx context.Context, ref string) (target, sandbox.Stopper, error) {
	t, err := s.resolve(ctx, ref)
	if err != nil {
		return t, nil, err
	}
	if stopper, ok := t.Provider.(sandbox.Stopper); ok {
		return t, stopper, nil
	}
	return t, nil, sandbox.Unsupported(t.kind, "stop and start")
}
