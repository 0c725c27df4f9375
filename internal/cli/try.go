package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/sandbox/sandbox/internal/sandbox"
)

func tryCommand() *command {
	var create createOptions
	run := commandOptions{stream: true}
	return &command{
		name: "try", synopsis: "<url|folder> [-- <cmd> [args...]]",
		summary: "Create, run one command, and destroy",
		about: "Shows the output live and exits with the command's code; with no command, opens\n" +
			"a shell. The sandbox is removed however that ends.",
		examples: []string{"sandbox try . -- npm test", "sandbox try https://git.example.com/team/app.git"},
		params:   []param{sourceParam(&create.Source)},
		flags:    slices.Concat(run.inputFlags(), create.flags()),
		trailing: &run.Argv,
		run: func(ctx context.Context, s *session) error {
			if len(run.Argv) == 0 && (run.Timeout != 0 || run.Env != nil || run.Workdir != "") {
				return sandbox.Usagef("--timeout, --env and --workdir require a command after '--'")
			}
			req, err := run.request(s)
			if err != nil {
				return err
			}
			t, _, err := create.create(ctx, s)
			if err != nil {
				return err
			}
			var done finished
			if len(req.Argv) == 0 {
				done.Outcome, err = t.shell(ctx, "sh")
			} else {
				done, err = t.exec(ctx, req)
			}
			s.progress.listener().Phase("Removing the sandbox")
			left := t.discard(ctx, s)
			s.progress.end(left == nil)
			if err != nil {
				return errors.Join(err, left)
			}
			if code := remark(ctx, done.Outcome); left == nil {
				return code
			}
			return left
		},
	}
}
