package container

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/shell"
)

const (
	// tokenVariable marks the processes of one exec, and of no other.
	tokenVariable = "CA_SANDBOX_EXEC"
	// The token starts with one of these: a cancel is for commands alone.
	commandToken = "command-"
	choreToken   = "chore-"
	jobToken     = "job-"
	shellToken   = "shell-"

	// The wrapper's script travels in this variable, and the command on stdin,
	// so that a guest's `pkill -f` finds neither in the wrapper's arguments.
	wrapperVariable = "CA_SANDBOX_WRAPPER"
	// Soon after a process ends, the engine drops what is still in its pipes.
	// This many lines of padding push a slow reader's output through them first.
	paddingLines = 80
)

var (
	//go:embed vitals.sh
	vitalsScript string
	//go:embed exec.sh
	execScript string
	//go:embed become.sh
	becomeScript string
	//go:embed watchdog.sh
	watchdogScript string
)

// relayScript defines relay_up, which fails outside an allowlist box. In one,
// the relay listens before any command runs, even if an earlier one killed it.
const relayScript = `relay_up() { [ -x /run/sandbox-egress/run ] && { /run/sandbox-egress/run up </dev/null >/dev/null 2>&1 || :; }; }
`

var wrapperScript = sync.OnceValue(func() string {
	return shell.Compact(unsetBlankProxies + relayScript + vitalsScript + pauseScript +
		"kill_command() {\n" + killScript + "}\n" + watchdogScript + becomeScript + execScript)
})

// Exec is one process to run in a running container. Its fields are those of
// sandbox.ExecRequest; a nil Stdout or Stderr is discarded.
type Exec struct {
	Argv           []string
	Env            []string
	Workdir        string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Timeout        time.Duration
	MaxBytes       int64
	// Housekeeping marks work of our own, as opposed to a user's command.
	Housekeeping bool
	// Via, if set, carries the process in place of a `docker exec`.
	Via Transport
}

// A Transport starts processes in one container. Its Run treats c and reports
// as a `docker exec --interactive` would, but loses no output at the end.
type Transport interface {
	Run(ctx context.Context, argv, env []string, c dockerexec.Command) dockerexec.Result
}

// Execution is what we know of an Exec once the docker client has ended.
//
// Docker's exit code and stderr mix its own failures with the command's, and a
// guest can imitate both. So a wrapper in the box reports that it is there, runs
// the command only when we answer, and reports how it ended.
type Execution struct {
	Client dockerexec.Result
	// Released is false only if the command has not run, and never will.
	Released bool
	// Ended means that Client.Code is the command's, and all its output arrived.
	Ended     bool
	OOMKilled bool
	// DiskExceeded means that the disk limit killed the command.
	DiskExceeded bool
	// EgressMark is the position in the egress log at the start, if there is one.
	EgressMark string

	container, token string
	wrapper          wrapperState
}

type wrapperState struct {
	pid, started int64
	boot         int64 // when the container's first process started
	ooms         int64
}

// Exec runs x in a container, at most once, with one docker call or none.
func (e *Engine) Exec(ctx context.Context, ref string, x Exec) Execution {
	run := Execution{container: ref, token: newToken(x.Housekeeping)}
	talk := newConversation(ctx, run.token, x)
	call := talk.command()
	script, argv := x.wrapper()
	if x.Via != nil {
		run.Client = x.Via.Run(ctx, argv, []string{tokenVariable + "=" + run.token, script}, call)
	} else {
		call.Args = slices.Concat(execArgs(run.token), []string{"--env", script, "--interactive", ref}, argv)
		run.Client = e.Docker.Run(ctx, call)
	}
	talk.finish(&run)
	if run.Released && !run.Ended && run.Client.KilledBy == "" && x.watched() && run.Client.Duration >= x.Timeout {
		// We were held up, and the watchdog came first.
		run.Client.KilledBy, run.Client.Code = dockerexec.Timeout, dockerexec.Timeout.ExitCode()
	}
	return run
}

// wrapper returns the variable that holds exec.sh, and the command that runs it.
func (x Exec) wrapper() (variable string, argv []string) {
	var limit int64
	if x.watched() {
		limit = wholeSeconds(x.Timeout)
	}
	return fmt.Sprintf("%s=_limit=%d\n%s", wrapperVariable, limit, wrapperScript()), shell.Argv(`eval "$` + wrapperVariable + `"`)
}

// watched reports whether the box keeps the deadline too. That takes two
// processes, which a chore may have to do without.
func (x Exec) watched() bool { return !x.Housekeeping && x.Timeout > 0 }

// Hold runs argv in a container on c's streams, with no wrapper.
func (e *Engine) Hold(ctx context.Context, ref string, argv []string, c dockerexec.Command) dockerexec.Result {
	c.Args = slices.Concat(execArgs(newToken(true)), []string{"--interactive", ref}, argv)
	return e.Docker.Run(ctx, c)
}

// Detached returns a script that runs x's command with no one to report to, and
// the variables that mark its processes as a job's, for KillJob.
func (x Exec) Detached(job string) (script string, env []string) {
	script = unsetBlankProxies + relayScript + becomeScript + "relay_up\n_setup=" + shell.Quote(x.setup()) + "\n"
	return "{\n" + script + "become\n}\n", []string{tokenVariable + "=" + jobToken + job}
}

func execArgs(token string) []string {
	return []string{"exec", "--user", User, "--env", tokenVariable + "=" + token}
}

func newToken(chore bool) string {
	if chore {
		return choreToken + sandbox.NewID(sandbox.Docker)
	}
	return commandToken + sandbox.NewID(sandbox.Docker)
}

// streamed reports whether the output goes to a reader who may be slow.
func (x Exec) streamed() bool { return x.MaxBytes == dockerexec.Unlimited }

// setupLine is our answer to the wrapper: how much padding to send, then the
// setup. Values travel here to stay out of argument lists.
func (x Exec) setupLine() string {
	var padding int
	if x.streamed() && x.Via == nil {
		padding = paddingLines
	}
	return fmt.Sprintf("%d %s\n", padding, x.setup())
}

// setup is the line of shell text that prepares the command, for become.sh.
func (x Exec) setup() string {
	oneLine := func(s string) string { return strings.ReplaceAll(shell.Quote(s), "\n", `'"$_nl"'`) }
	var b strings.Builder
	if x.Workdir != "" {
		dir := x.Workdir
		if !strings.HasPrefix(dir, "/") {
			dir = "./" + dir
		}
		fmt.Fprintf(&b, "cd %s || exit 126; ", oneLine(dir))
	}
	for _, pair := range x.Env {
		fmt.Fprintf(&b, "export %s; ", oneLine(pair))
	}
	if x.Stdin == nil {
		b.WriteString("exec </dev/null; ")
	}
	b.WriteString("set --")
	for _, word := range x.Argv {
		b.WriteString(" " + oneLine(word))
	}
	return b.String()
}

// Err is nil if the process ran to its end and exited 0.
func (x Execution) Err() error {
	if err := x.Client.Err(); err != nil || x.Ended {
		return err
	}
	return ErrLost
}
