package cli

import (
	"context"

	"github.com/sandbox/sandbox/box"
)

func forkCommand() *command {
	var (
		ref string
		o   box.ForkOptions
	)
	return &command{
		name: "fork", synopsis: "<id> [--name NAME]",
		summary:  "Make an independent copy of a sandbox",
		about:    "The copy has the same files, dependencies, limits and network policy, and none of\nthe processes. Prints what create prints.",
		examples: []string{"sandbox fork work --name attempt-2"},
		params:   []param{idParam(&ref)},
		flags: []flag{
			nameFlag(&o.Name),
			valueFlag("ttl", "DURATION", &o.TTL, parseDuration, "stop by itself after this long (default: when the original does)"),
		},
		run: withBox(&ref, func(ctx context.Context, s *session, b *box.Box) error {
			o.Progress = s.progress.listener()
			fork, err := b.Fork(ctx, o)
			if err != nil {
				return err
			}
			return s.printBox(ctx, fork, o.Name)
		}),
	}
}
