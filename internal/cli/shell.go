package cli

import (
	"context"
	"os"

	"github.com/sandbox/sandbox/box"
)

func shellCommand() *command {
	var ref string
	program := "sh"
	return &command{
		name: "shell", synopsis: "<id> [--shell sh|bash]",
		summary:  "Open a shell in a sandbox",
		about:    "On a terminal the shell is interactive; otherwise it reads our standard input.\nExits with the shell's code.",
		examples: []string{"sandbox shell work --shell bash", "echo 'git status' | sandbox shell work"},
		params:   []param{idParam(&ref)},
		flags:    []flag{choiceFlag("shell", []string{"sh", "bash"}, func(name string) { program = name }, "the shell to run (default sh)")},
		run: withBox(&ref, func(ctx context.Context, _ *session, b *box.Box) error {
			result, err := b.Shell(ctx, program, os.Stdin, os.Stdout, os.Stderr)
			if err != nil {
				return err
			}
			return remark(ctx, result)
		}),
	}
}
