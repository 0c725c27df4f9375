package box

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/codemode"
	"github.com/sandbox/sandbox/internal/host/inflight"
	"github.com/sandbox/sandbox/internal/provider"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack/testrun"
	"github.com/sandbox/sandbox/internal/text/capture"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// Command is one program to run in a box, with no shell.
type Command struct {
	Argv    []string
	Env     []string      // NAME=value; a value may be a secret
	Dir     string        // relative to the repository unless absolute
	Timeout time.Duration // zero is 30 minutes

	// Stdin may block for ever. Nil is an empty input.
	Stdin io.Reader
	// Stdout and Stderr receive the output as it comes, each from its own
	// goroutine. A nil one is kept in the Result.
	Stdout, Stderr io.Writer
	// MaxBytes is how much of each stream the Result keeps. Zero is 1 MiB, or
	// CA_SANDBOX_EXEC_MAX_BYTES, and a negative number is nothing. It keeps the
	// start, or with KeepTail the end.
	MaxBytes int64
	KeepTail bool

	// StopOnCancel stops the whole box after a cancel or a timeout. By default
	// only this command's processes are killed.
	StopOnCancel bool
	// StopIfAlone does so only if no other command, job or shell runs in the box,
	// or if the cause is the Box's Cancel. It is what `sandbox exec` does.
	StopIfAlone bool

	// Tools, if set, are MCP servers that the command may call for as long as it
	// runs. Only tools marked read-only pass, and those that AllowTools names as
	// SERVER/TOOL. They are for Exec alone.
	Tools      ToolServers
	AllowTools []string
}

// Exec runs a command at most once, first starting the box if it is stopped.
func (b *Box) Exec(ctx context.Context, cmd Command) (Result, error) {
	call, err := b.client.newCall(cmd)
	if err != nil {
		return Result{}, err
	}
	ctx, leave := inflight.Enter(ctx, b.client.env, b.ID, b.client.engine.Namespace)
	defer leave()
	call.ID = b.ID
	began := time.Now()
	const longestRefusal = 4 << 10
	tail := &capture.Buffer{Limit: longestRefusal, Tail: true}
	call.Stdout, call.Stderr = io.MultiWriter(call.Stdout, tail), io.MultiWriter(call.Stderr, tail)
	result, err := codemode.Exec(ctx, b.provider.Exec, call.ExecRequest, cmd.Tools, cmd.AllowTools)
	if err != nil {
		return Result{}, err
	}
	last, _ := tail.Text()
	if provider.KindOf(b.kind).CutsNetwork && result.ExitCode != 0 && result.Notice == "" && testrun.NeededNetwork(last) {
		result.Notice = testrun.OfflineHint + "."
	}
	var cancelled *inflight.Cancelled
	if errors.As(context.Cause(ctx), &cancelled) && result.KilledBy == dockerexec.Abort {
		result.CancelReason = cancelled.Reason
	}
	result.Duration = time.Since(began)
	return call.complete(result), nil
}

// A call is a checked Command, and the output that it has given.
type call struct {
	sandbox.ExecRequest
	stdout, stderr *capture.Buffer
}

func (c *Client) newCall(cmd Command) (call, error) {
	limit := int(min(max(cmp.Or(cmd.MaxBytes, c.keepBytes), 0), dockerexec.ExecMaxBytes))
	made := call{
		ExecRequest: sandbox.ExecRequest{
			Argv: cmd.Argv, Env: cmd.Env, Workdir: cmd.Dir, Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr,
			Timeout: cmp.Or(cmd.Timeout, sandbox.DefaultExecTimeout), MaxBytes: dockerexec.Unlimited,
			KillOnCancel: !cmd.StopOnCancel, StopIfAlone: cmd.StopIfAlone,
		},
		stdout: &capture.Buffer{Limit: limit, Tail: cmd.KeepTail},
		stderr: &capture.Buffer{Limit: limit, Tail: cmd.KeepTail},
	}
	if cmd.Stdout == nil && cmd.Stderr == nil {
		made.MaxBytes = dockerexec.ExecMaxBytes // no reader slows a flood
	}
	if cmd.Stdout == nil {
		made.Stdout = made.stdout
	}
	if cmd.Stderr == nil {
		made.Stderr = made.stderr
	}
	return made, cmd.check()
}

// check's errors never show a variable's value.
func (cmd Command) check() error {
	hasNUL := func(s string) bool { return strings.ContainsRune(s, 0) }
	switch {
	case len(cmd.Argv) == 0:
		return sandbox.Usagef("requires a command")
	case cmd.Timeout < 0:
		return sandbox.Usagef("--timeout must not be negative")
	case slices.ContainsFunc(slices.Concat(cmd.Argv, cmd.Env, []string{cmd.Dir}), hasNUL):
		return sandbox.Usagef("a command, its variables and its directory cannot hold a NUL byte")
	}
	for _, pair := range cmd.Env {
		if name, _, ok := strings.Cut(pair, "="); !ok || !shell.IsName(name) {
			return sandbox.Usagef("a variable must be NAME=VALUE, with a name of letters, digits and '_'")
		}
	}
	return codemode.Check(cmd.Tools, cmd.AllowTools)
}

// complete adds the output to a provider's result, and the exit code of a kill.
func (c call) complete(r Result) Result {
	var moreStdout, moreStderr bool
	r.Stdout, moreStdout = c.stdout.Text()
	r.Stderr, moreStderr = c.stderr.Text()
	r.Truncated = moreStdout || moreStderr || r.KilledBy == dockerexec.Overflow
	r.ExitCode = cmp.Or(r.KilledBy.ExitCode(), r.ExitCode)
	return r
}

// Shell attaches three files to a shell, such as "sh", in the box. It is
// interactive if the first two are a terminal.
func (b *Box) Shell(ctx context.Context, program string, stdin, stdout, stderr *os.File) (Result, error) {
	sheller, err := capability[sandbox.Sheller](b, "an interactive shell")
	if err != nil {
		return Result{}, err
	}
	// A client that we kill cannot take the terminal out of raw mode itself.
	before, notTerminal := term.GetState(int(stdin.Fd()))
	if notTerminal == nil {
		defer func() { _ = term.Restore(int(stdin.Fd()), before) }()
	}
	began := time.Now()
	result, err := sheller.Shell(ctx, sandbox.ShellRequest{
		ID: b.ID, Shell: program, Stdin: stdin, Stdout: stdout, Stderr: stderr,
		Terminal: notTerminal == nil && term.IsTerminal(int(stdout.Fd())),
	})
	result.ExitCode, result.Duration = cmp.Or(result.KilledBy.ExitCode(), result.ExitCode), time.Since(began)
	return result, err
}

// NextTurn is the reason for a Cancel that interrupts nothing. A harness gives
// it when a new turn replaces one whose commands should finish.
const NextTurn = "cancelled-for-next-turn"

// Cancelled is what a Cancel did.
type Cancelled struct {
	Interrupted int      `json:"interrupted"` // commands
	Notes       []string `json:"notes"`       // what it could not do
}

// Cancel ends every Exec that is running in the box, whichever process started
// it, and passes reason on to their results. To end one, cancel its context.
func (b *Box) Cancel(ctx context.Context, reason string) (Cancelled, error) {
	if reason == NextTurn {
		return Cancelled{Notes: []string{}}, nil
	}
	var others sandbox.Interrupted
	ours, err := inflight.Cancel(ctx, b.client.env, b.ID, b.client.engine.Namespace, reason, func() (err error) {
		others, err = b.provider.Interrupt(ctx, b.ID)
		return err
	})
	b.client.warnAll("", others.Notes)
	return Cancelled{Interrupted: ours + others.Execs, Notes: distinct(others.Notes)}, err
}

// Stop ends the box's processes and empties its /tmp. Its other files stay, and
// the next command starts it again.
func (b *Box) Stop(ctx context.Context) error {
	stopper, err := capability[sandbox.Stopper](b, "stop and start")
	if err == nil {
		stop := func() error { return stopper.Stop(ctx, b.ID) }
		_, err = inflight.Cancel(ctx, b.client.env, b.ID, b.client.engine.Namespace, "", stop)
	}
	return err
}

// StartOptions matter only to a kept volume, which may need an install.
type StartOptions struct {
	CAFile   string
	Progress Progress
}

// Start starts a stopped box, or gives a kept volume a new box with its old settings.
func (b *Box) Start(ctx context.Context, o StartOptions) (notes []string, err error) {
	stopper, err := capability[sandbox.Stopper](b, "stop and start")
	if err != nil {
		return nil, err
	}
	req := sandbox.StartRequest{ID: b.ID, CAFile: o.CAFile, Progress: tell(o.Progress)}
	if notes, err = stopper.Start(ctx, req); err != nil {
		return nil, err
	}
	tell(o.Progress).End(true)
	notes = distinct(notes)
	b.client.warnAll("", notes)
	return notes, nil
}
