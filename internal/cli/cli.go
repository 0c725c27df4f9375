// Package cli is the command line: one file for each command, and the parsing,
// output and exit codes that they share.
package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	urfave "github.com/urfave/cli/v2"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/text"
)

// A command is the one declaration that the parser, the help and the shell
// completions all read.
type command struct {
	name     string
	synopsis string // what follows the name in the usage text
	summary  string
	about    string
	examples []string

	params []param
	flags  []flag
	// trailing, if set, receives all that follows the first "--".
	trailing *[]string
	// more, if set, takes each argument after params. Its error is the parser's.
	more func(arg string) error
	// longLived commands hold a connection to each box open.
	longLived bool

	run func(ctx context.Context, s *session) error
}

// commands returns fresh declarations. The TypeScript tool's six come first.
func commands() []*command {
	return []*command{
		createCommand(), shellCommand(), execCommand(), cpCommand(), destroyCommand(), pruneCommand(),
		testCommand(), tryCommand(), runCommand(), listCommand(), diffCommand(), putCommand(), jobsCommand(), logsCommand(), cancelCommand(),
		forwardCommand(), forkCommand(), addCommand(), syncCommand(), reportCommand(),
		stopCommand(), startCommand(), egressCommand(), planCommand(), cacheCommand(), doctorCommand(), mcpCommand(), completionCommand(),
	}
}

// Run carries out one command line, and returns the exit code.
func Run(ctx context.Context, args []string) int {
	var code int
	app := newApp(func(c *command, args []string) error {
		code = invoke(ctx, c, args)
		return nil
	})
	app.Action = func(c *urfave.Context) error {
		code = root(c, args)
		return nil
	}
	if err := app.RunContext(ctx, append([]string{"sandbox"}, args...)); err != nil {
		return report(ctx, "", err)
	}
	return code
}

// newApp has the library dispatch and render help, and nothing more: its flag
// parser stops at the first positional, and ours must not.
func newApp(action func(c *command, args []string) error) *urfave.App {
	app := &urfave.App{
		Name: "sandbox", Writer: os.Stdout, ErrWriter: os.Stderr,
		SkipFlagParsing: true, HideHelp: true, HideHelpCommand: true, HideVersion: true,
		ExitErrHandler: func(*urfave.Context, error) {},
	}
	for _, c := range commands() {
		entry := c.describe()
		entry.Action = func(call *urfave.Context) error { return action(c, call.Args().Slice()) }
		app.Commands = append(app.Commands, entry)
	}
	return app
}

// root answers a command line that names no command.
func root(c *urfave.Context, args []string) int {
	switch {
	case len(args) == 0 || args[0] == "":
		fmt.Fprint(os.Stderr, usage())
		return exitUsage
	case args[0] == "--version" || args[0] == "version":
		fmt.Println("sandbox", version())
		return 0
	case !slices.Contains([]string{"--help", "-h", "help"}, args[0]):
	case len(args) == 1:
		fmt.Print(overview())
		return 0
	case c.App.Command(args[1]) != nil:
		showHelp(os.Stdout, c.App.Command(args[1]))
		return 0
	default:
		args = args[1:]
	}
	fmt.Fprintf(os.Stderr, "sandbox: unknown subcommand '%s'\n%s", text.Line(text.Mask(args[0])), usage())
	if meant := suggest(args[0]); meant != "" {
		fmt.Fprintf(os.Stderr, "\nDid you mean `sandbox %s`?\n", meant)
	}
	return exitUsage
}

func invoke(ctx context.Context, c *command, args []string) int {
	common, err := c.parse(args)
	if err != nil {
		return report(ctx, c.name, err)
	}
	if common.help {
		showHelp(os.Stdout, c.describe())
		return 0
	}
	s, err := newSession(c, common.verbose)
	if err == nil {
		err = c.run(ctx, s)
		settleGuest()
		s.progress.end(err == nil)
		s.Close()
	}
	return report(ctx, c.name, err)
}

// A session is what a command works with.
type session struct {
	*box.Client
	config   box.Config
	progress *progress
}

// newSession reads the environment, and calls nothing.
func newSession(c *command, verbose bool) (s *session, err error) {
	s = &session{progress: newProgress(verbose)}
	s.config = box.Config{Env: os.Environ(), NoSessions: !c.longLived, Warn: s.progress.warn}
	if verbose {
		s.config.Trace = s.progress.trace
	}
	s.Client, err = box.New(s.config)
	return s, err
}

// withBox is the run of a command whose first argument is a box.
func withBox(ref *string, run func(ctx context.Context, s *session, b *box.Box) error) func(context.Context, *session) error {
	return func(ctx context.Context, s *session) error {
		b, err := s.Open(ctx, *ref)
		if err != nil {
			return err
		}
		return run(ctx, s, b)
	}
}
