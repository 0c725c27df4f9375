package container

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/guest/wire"
	"github.com/sandbox/sandbox/internal/text/shell"
)

const (
	// choreTimeout is short: a box that is slow to answer gets stopped instead.
	choreTimeout = 5 * time.Second
	probeTries   = 3
	probePause   = 150 * time.Millisecond
)

var (
	// ErrBoxStopped means that the container was stopped under a command.
	ErrBoxStopped = errors.New("the box was stopped while the command ran")
	// ErrLost means that a command was started, and that its end is unknown.
	ErrLost = errors.New("lost contact with the command; it was started once, and how it ended is not known")
)

//go:embed kill.sh
var killScript string

// chore runs a short script of ours, outliving ctx, and returns its stdout.
func (e *Engine) chore(ctx context.Context, ref, script string, args ...string) (string, error) {
	var stdout bytes.Buffer
	err := e.Exec(context.WithoutCancel(ctx), ref, Exec{
		Argv: shell.Script(script, args...), Stdout: &stdout, Timeout: choreTimeout, MaxBytes: 1 << 20, Housekeeping: true,
	}).Err()
	return stdout.String(), err
}

// othersScript prints something if a process is left that a command, a job or a
// shell has started. It leaves out its own, and those of the token in $1.
const othersScript = `
	grep -sh '^Max resident set  *[0-9]\{13,\} ' /proc/[0-9]*/limits |
		grep -v -e " $((0x1${1##*-} * 1024)) " -e " $((0x1${CA_SANDBOX_EXEC##*-} * 1024)) "
	grep -lsE '` + tokenVariable + `=(` + commandToken + `|` + jobToken + `|` + shellToken + `)' /proc/[0-9]*/environ
	:`

// Kill ends the whole process tree of x, and nothing else, and tells whether other
// work runs in the container. An error means that the kill could not be confirmed.
func (e *Engine) Kill(ctx context.Context, x Execution) (others bool, err error) {
	script := othersScript
	if x.Released {
		script = "(\n" + killScript + ") || exit\n" + script
	}
	out, err := e.killChore(ctx, x.container, script, x.token, decimal(x.wrapper.pid), decimal(x.wrapper.started))
	if !x.Released && err != nil {
		return false, nil // there is nothing to confirm
	}
	return out != "", err
}

// KillJob is Kill for the processes of a job, which have no wrapper to go by. It
// first tells their supervisor why they end.
func (e *Engine) KillJob(ctx context.Context, ref, job string) error {
	const tell = `for dir in "$HOME" /tmp; do true >"$dir/$4"; done 2>/dev/null` + "\n"
	note := path.Join(wire.JobsDir, job, wire.CancelledFile)
	_, err := e.killChore(ctx, ref, tell+killScript, jobToken+job, "none", decimal(math.MaxInt64), note)
	return err
}

// Explain finds out what became of a command that was released and not killed
// by us, yet has not Ended. It returns nil if the wrapper died of a signal in the
// box, so that Client.Code stands once a Kill has ended what it left;
// otherwise ErrBoxStopped or ErrLost.
func (e *Engine) Explain(ctx context.Context, x *Execution) error {
	const probe = `started 1; boot=$_started; started "$1"; ooms; disk "$2"; echo "$boot $_started $_ooms $_disk"`
	for try := range probeTries {
		time.Sleep(time.Duration(try) * probePause) // a box that is stopping fails in other ways
		out, err := e.chore(ctx, x.container, vitalsScript+probe, decimal(x.wrapper.pid), x.token)
		if IsMissing(err) || IsStopped(err) {
			return ErrBoxStopped
		}
		var now wrapperState
		if _, scanErr := fmt.Sscan(out, &now.boot, &now.started, &now.ooms); err != nil || scanErr != nil {
			continue
		}
		switch {
		case now.boot != x.wrapper.boot:
			return ErrBoxStopped
		case relaysASignal(x.Client) && now.started != x.wrapper.started:
			x.OOMKilled, x.DiskExceeded = now.ooms > x.wrapper.ooms, len(strings.Fields(out)) > 3
			return nil
		}
		break
	}
	return ErrLost
}

// relaysASignal reports whether a client's code can be that of a wrapper which
// died of a signal. The client has codes of its own in that range: 255 when it
// cannot ask the engine, and those of SIGINT and SIGTERM, which a wrapper survives.
func relaysASignal(client dockerexec.Result) bool {
	const sigint, sigterm, lastSignal = 2, 15, 64
	signal := client.Code - 128
	return !client.Signalled && signal > 0 && signal <= lastSignal && signal != sigint && signal != sigterm
}

// Commands counts the users' commands that run in a container, whoever started them.
func (e *Engine) Commands(ctx context.Context, ref string) (int, error) {
	// Only a wrapper and its watchdog began with the script, and either may be gone.
	const script = `for file in $(grep -ls "$1" /proc/[0-9]*/environ); do tr '\0' '\n' <"$file" | grep "^$2"; done; :`
	out, err := e.chore(ctx, ref, script, wrapperVariable+"=", tokenVariable+"="+commandToken)
	tokens := strings.Fields(out)
	slices.Sort(tokens)
	return len(slices.Compact(tokens)), err
}

// Busy reports whether a client is connected to a container, or a command or a
// job runs in it. One that cannot answer is not busy: a guest could fake that.
func (e *Engine) Busy(ctx context.Context, ref string) bool {
	if info, err := e.Inspect(ctx, ref); err == nil && len(info.ExecIDs) > 0 {
		return true
	}
	out, _ := e.chore(ctx, ref, `grep -ls -e "$1" -e "$2" /proc/[0-9]*/environ; :`, wrapperVariable+"=_limit=[1-9]", tokenVariable+"="+jobToken)
	return out != ""
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }
