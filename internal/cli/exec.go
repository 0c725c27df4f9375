package cli

import (
	"context"
	"slices"

	"github.com/sandbox/sandbox/internal/sandbox"
)

func execCommand() *command {
	var (
		ref string
		o   commandOptions
	)
	onCancel := choiceFlag("on-cancel", []string{"stop", "kill"}, func(how string) { o.KillOnCancel = how == "kill" },
		"on a cancel or a timeout: stop the box, or kill only this command (default stop)")
	return &command{
		name: "exec", synopsis: "<id> -- <cmd> [args...]",
		summary: "Run a command in a sandbox",
		about: "Runs the command once, with no shell, starting the box if it is stopped.\n" +
			"Prints the result in JSON, and exits with the command's code.",
		examples: []string{
			"sandbox exec work -- npm test",
			"sandbox exec work --stream --timeout 90s -- go test ./...",
			"sandbox exec work --env API_TOKEN --on-cancel kill -- sh -c 'make check'",
		},
		params:   []param{idParam(&ref)},
		flags:    slices.Concat(o.inputFlags(), o.outputFlags(), []flag{onCancel}),
		trailing: &o.Argv,
		run: func(ctx context.Context, s *session) error {
			if len(o.Argv) == 0 {
				return sandbox.Usagef("requires a command after '--' (e.g. exec <id> -- sh -c ...)")
			}
			req, err := o.request(s)
			if err != nil {
				return err
			}
			t, err := s.resolve(ctx, ref)
			if err != nil {
				return err
			}
			done, err := t.exec(ctx, req)
			if err != nil {
				return err
			}
			return o.print(ctx, done)
		},
	}
}
