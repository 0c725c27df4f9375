// Package cli is the command line: the commands, by topic, and the parsing,
// output and exit codes that they share.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	urfave "github.com/urfave/cli/v2"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/box/mcptools"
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

	// A command has one of these. With onBox, a box's id or name comes before params.
	run   func(ctx context.Context, s *session) error
	onBox func(ctx context.Context, s *session, b *box.Box) error
	ref   string
}

// commands returns fresh declarations. The TypeScript tool's six come first.
func commands() []*command {
	return []*command{
		createCommand(), shellCommand(), execCommand(), cpCommand(), destroyCommand(), pruneCommand(),
		testCommand(), evalCommand(), tryCommand(), runCommand(), listCommand(), diffCommand(), putCommand(), jobsCommand(),
		logsCommand(), cancelCommand(), forwardCommand(), forkCommand(), resetCommand(), addCommand(), syncCommand(),
		exportCommand(), reportCommand(),
		stopCommand(), startCommand(), egressCommand(), planCommand(), cacheCommand(), doctorCommand(), mcpCommand(),
		serveCommand(), completionCommand(),
	}
}

// Run carries out one command line, and returns the exit code. The library only dispatches
// and renders help: its flag parser stops at the first positional, and ours must not.
func Run(ctx context.Context, args []string) (code int) {
	app := &urfave.App{
		Name: "sandbox", SkipFlagParsing: true, HideHelp: true, HideHelpCommand: true, HideVersion: true,
		ExitErrHandler: func(*urfave.Context, error) {},
		Action: func(call *urfave.Context) error {
			code = root(call, args)
			return nil
		},
	}
	for _, c := range commands() {
		entry := c.describe()
		entry.Action = func(call *urfave.Context) error {
			code = report(ctx, c.name, c.invoke(ctx, call.Args().Slice()))
			return nil
		}
		app.Commands = append(app.Commands, entry)
	}
	err := app.RunContext(ctx, append([]string{"sandbox"}, args...))
	return cmp.Or(report(ctx, "", err), code)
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

func (c *command) invoke(ctx context.Context, args []string) error {
	common, err := c.parse(args)
	if err != nil {
		return err
	}
	if common.help {
		showHelp(os.Stdout, c.describe())
		return nil
	}
	s := &session{progress: newProgress(common.verbose)}
	s.config = box.Config{
		Env: os.Environ(), Settings: box.UserSettings(os.Environ()), NoSessions: !c.longLived, Warn: s.progress.warn,
	}
	if common.verbose {
		s.config.Trace = s.progress.trace
	}
	if s.Client, err = box.New(s.config); err != nil {
		return err
	}
	defer s.Close()
	err = c.carryOut(ctx, s)
	if s.tools != nil {
		s.tools.Close()
	}
	settleGuest()
	s.progress.end(err == nil)
	return err
}

func (c *command) carryOut(ctx context.Context, s *session) error {
	if c.onBox == nil {
		return c.run(ctx, s)
	}
	b, err := s.Open(ctx, c.ref)
	if err != nil {
		return err
	}
	return c.onBox(ctx, s, b)
}

// A session is what a command works with.
type session struct {
	*box.Client
	config   box.Config
	progress *progress
	tools    mcptools.Servers // if --mcp-config has been read
}
