package container

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// A terminal has no stream for reports, so its wrapper leaves the exit code in
// the name of an empty file, for which even a full folder has room.
const (
	terminalScript = `relay_up; _setup=$1
		trap : HUP INT QUIT TERM USR1 USR2
		(become)
		_code=$?
		true >"/dev/shm/.ca-sandbox-$CA_SANDBOX_EXEC.$_code"
		exit $_code`
	terminalEndScript = `disk "$1"
		for file in "/dev/shm/.ca-sandbox-$1".*; do
			[ ! -e "$file" ] || { echo "${file##*.} $_disk"; rm -f "$file"; }
		done`
)

// Terminal runs x's Argv, with its Env, on the terminal that c's streams are. As
// with Exec, the client's code is the program's only if the result has Ended.
func (e *Engine) Terminal(ctx context.Context, ref string, x Exec, c dockerexec.Command) (Execution, error) {
	run := Execution{container: ref, token: shellToken + sandbox.NewID(sandbox.Docker), Released: true}
	run.wrapper = wrapperState{pid: -1, started: math.MaxInt64}
	x.Stdin = c.Stdin
	argv := shell.Argv(`eval "$`+wrapperVariable+`"`, x.setup())
	script := wrapperVariable + "=" + shell.Compact("unset "+wrapperVariable+"\n"+
		unsetBlankProxies+relayScript+becomeScript+terminalScript)
	c.Args = slices.Concat(execArgs(run.token), []string{"--env", script, "--interactive", "--tty", ref}, argv)
	c.Foreground = true
	if run.Client = e.Docker.Run(ctx, c); run.Client.KilledBy != "" || run.Client.LaunchErr != nil {
		return run, run.Client.LaunchErr
	}
	out, err := e.chore(ctx, ref, vitalsScript+terminalEndScript, run.token)
	words := strings.Fields(out)
	switch {
	case IsMissing(err), IsStopped(err):
		return run, ErrBoxStopped
	case len(words) == 0:
		return run, ErrLost
	}
	run.Ended, run.Client.Code, run.DiskExceeded = true, int(uint8(number(words[0]))), len(words) > 1
	return run, nil
}
