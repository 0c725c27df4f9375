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
	return &command{
		name: "stop", synopsis: "<id>",
		summary:  "Stop a sandbox, keeping its files",
		about:    "Ends its processes and empties /tmp. The next exec or shell starts it again.",
		examples: []string{"sandbox stop work"},
		onBox: func(ctx context.Context, _ *session, b *box.Box) error {
			return printResult(stateResult{ID: b.ID, State: sandbox.Stopped, Notes: []string{}}, b.Stop(ctx))
		},
	}
}

func startCommand() *command {
	var caFile string
	return &command{
		name: "start", synopsis: "<id>",
		summary: "Start a stopped sandbox, or bring a kept volume back",
		about: "A kept volume gets a new box with its old settings and dependencies. If its\n" +
			"manifests have changed, nothing is installed until `sandbox sync`.",
		examples: []string{"sandbox start work"},
		flags:    []flag{pathFlag("ca-file", "FILE", &caFile, "more CA certificates, if a kept volume needs an install")},
		onBox: func(ctx context.Context, s *session, b *box.Box) error {
			notes, err := b.Start(ctx, box.StartOptions{CAFile: caFile, Progress: s.progress.listener()})
			return printResult(stateResult{ID: b.ID, State: sandbox.Running, Notes: notes}, err)
		},
	}
}
