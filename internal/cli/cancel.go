package cli

import (
	"context"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/sandbox"
)

type cancelResult struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
	box.Cancelled
}

func cancelCommand() *command {
	var ref, reason, job string
	return &command{
		name: "cancel", synopsis: "<id> [--reason TEXT | --job JOB]",
		summary: "End the execs that are running in a sandbox, or one job",
		about: "Each returns at once with exit 130, and is never run again. The sandbox and its\n" +
			"files stay. With nothing running, nothing happens.",
		examples: []string{"sandbox cancel work --reason 'the user pressed Esc'", "sandbox cancel work --job 1"},
		params:   []param{idParam(&ref)},
		flags: []flag{
			textFlag("reason", "TEXT", &reason, "passed on to each exec's result; "+box.NextTurn+" interrupts nothing"),
			textFlag("job", "JOB", &job, "end this job and nothing else, and print it"),
		},
		run: withBox(&ref, func(ctx context.Context, _ *session, b *box.Box) error {
			if job == "" {
				cancelled, err := b.Cancel(ctx, reason)
				if err != nil {
					return err
				}
				return printJSON(cancelResult{b.ID, reason, cancelled})
			}
			if reason != "" {
				return sandbox.Usagef("--reason is for execs, and a job has no result to carry it")
			}
			ended, err := b.CancelJob(ctx, job)
			if err != nil {
				return err
			}
			return printJSON(jobResult{b.ID, ended})
		}),
	}
}
