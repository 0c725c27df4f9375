package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// shellTime is how long a try with no command is expected to last.
const shellTime = 24 * time.Hour

func tryCommand() *command {
	var (
		create createOptions
		asJSON bool
	)
	run := commandOptions{Command: box.Command{StopOnCancel: true}}
	return &command{
		name: "try", synopsis: "<url|folder> [-- <cmd> [args...]]",
		summary: "Create, run one command, and destroy",
		about: "Shows the output live and exits with the command's code; with no command, opens\n" +
			"a shell. The sandbox is removed however that ends.",
		examples: []string{
			"sandbox try . -- npm test",
			"sandbox try . --json -- npm test",
			"sandbox try https://git.example.com/team/app.git",
		},
		params: []param{sourceParam(&create.Source)},
		flags: slices.Concat(run.inputFlags(),
			[]flag{switchFlag("json", &asJSON, "print exec's JSON, instead of the output")},
			run.keepFlags(), run.tools.flags(), create.flags()),
		trailing: &run.Argv,
		run: func(ctx context.Context, s *session) error {
			switch run.stream = !asJSON; {
			case len(run.Argv) == 0 && (run.Timeout != 0 || run.Env != nil || run.Dir != ""):
				return sandbox.Usagef("--timeout, --env and --workdir require a command after '--'")
			case len(run.Argv) == 0 && run.tools.config != "":
				return sandbox.Usagef("--mcp-config requires a command after '--'")
			case len(run.Argv) == 0 && asJSON:
				return sandbox.Usagef("--json requires a command after '--'")
			case !asJSON && (run.MaxBytes != 0 || run.KeepTail):
				return sandbox.Usagef("--max-bytes and --keep require --json")
			}
			options, err := create.options(s)
			if err != nil {
				return err
			}
			cmd, err := run.command(s)
			if err != nil {
				return err
			}
			needs := cmp.Or(cmd.Timeout, sandbox.DefaultExecTimeout)
			if len(cmd.Argv) == 0 {
				needs = shellTime
			}
			var ranIn string
			var result box.Result
			err = s.Try(ctx, options, needs, func(b *box.Box) (err error) {
				if len(cmd.Argv) == 0 {
					result, err = b.Shell(ctx, "sh", os.Stdin, os.Stdout, os.Stderr)
				} else {
					result, err = b.Exec(ctx, cmd)
				}
				if err == nil {
					ranIn = b.ID
				}
				return err
			})
			if ranIn == "" {
				return err
			}
			return cmp.Or(err, run.print(ctx, ranIn, result)) // a leftover outranks the command's code
		},
	}
}
