package cli

import (
	"context"
	"os"

	"golang.org/x/term"

	"github.com/sandbox/sandbox/internal/sandbox"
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
		run: func(ctx context.Context, s *session) error {
			t, err := s.resolve(ctx, ref)
			if err != nil {
				return err
			}
			outcome, err := t.shell(ctx, program)
			if err != nil {
				return err
			}
			return remark(ctx, outcome)
		},
	}
}

func (t target) shell(ctx context.Context, program string) (sandbox.Outcome, error) {
	sheller, ok := t.Provider.(sandbox.Sheller)
	if !ok {
		return sandbox.Outcome{}, sandbox.Unsupported(t.kind, "an interactive shell")
	}
	// A client that we kill cannot take the terminal out of raw mode itself.
	stdin := int(os.Stdin.Fd())
	if before, err := term.GetState(stdin); err == nil {
		defer func() { _ = term.Restore(stdin, before) }()
	}
	return sheller.Shell(ctx, sandbox.ShellRequest{ID: t.id, Shell: program, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Terminal: isTerminal(os.Stdin) && isTerminal(os.Stdout)})
}
