// Package dockerexec runs external programs, docker above all, so that each
// call has a deadline, can be cancelled, and cannot flood our memory.
package dockerexec

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// DefaultTimeout is the deadline of a Command that names none.
	DefaultTimeout = 2 * time.Minute
	// DefaultMaxBytes is the output cap of a Command that names none.
	DefaultMaxBytes = 64 << 20
	// Unlimited as MaxBytes lifts the cap, for output that is streamed.
	Unlimited = -1
)

// A Runner starts one program. It is safe for concurrent use.
type Runner struct {
	// Path is the program, looked up in PATH if it has no separator.
	Path string
	// Env is the program's whole environment. Nil means ours.
	Env []string
	// LookPath, if set, finds Path in place of a search of our own PATH.
	LookPath func(program string) (string, error)
	// Trace, if set, is told the arguments of each call before it starts.
	Trace func(args []string)
}

// Command is one call.
type Command struct {
	Args []string
	Env  []string // added to the Runner's
	Dir  string

	// Stdin may block for ever: Run does not wait for it. Nil is empty.
	Stdin io.Reader
	// Stdout and Stderr receive the output as it comes, each from its own
	// goroutine. A nil one is captured in the Result. A failed read or write on
	// any of the three streams aborts the call.
	Stdout, Stderr io.Writer

	// Timeout is the deadline; zero takes the default.
	Timeout time.Duration
	// MaxBytes caps both output streams together; zero takes the default.
	MaxBytes int64
	// Grace lets a call that has started run on this long after a cancel.
	// Killing a docker client does not undo its request, so a call that makes
	// an object should finish before anyone looks for that object.
	Grace time.Duration
	// Foreground keeps the child in our terminal session, and hands it those
	// streams that are files directly, uncapped. Otherwise it gets a session
	// of its own, where a terminal's Ctrl-C cannot reach it before ctx does.
	Foreground bool
	// OnStart, if set, is told the child's process id.
	OnStart func(pid int)
	// OnKill, if set, is called just before a kill, while the child's
	// descendants still have their parents. It may overlap OnStart.
	OnKill func()
}

// Run runs c and waits for it. Once ctx is done it starts nothing. The child
// gets its three streams, and no other descriptor of ours or of our caller's.
//
// The first of a deadline, a cancel and an overflow to occur kills the child's
// process group, and is the one reported. A child that ended by itself before
// the kill landed keeps its own exit code, provided no output was lost.
func (r *Runner) Run(ctx context.Context, c Command) Result {
	result := Result{program: r.Path, args: c.Args}
	if ctx.Err() != nil {
		return result.killed(interruption(ctx))
	}
	if r.Trace != nil {
		r.Trace(c.Args)
	}

	// The cause of this context is the reason for the kill: it is recorded
	// before the kill, and only once.
	doomed, kill := context.WithCancelCause(context.WithoutCancel(ctx))
	defer kill(nil)
	defer watch(ctx, doomed, c, kill)()

	var signalled atomic.Bool
	cmd := exec.CommandContext(doomed, r.Path, c.Args...)
	if r.LookPath != nil {
		cmd.Path, cmd.Err = r.LookPath(r.Path)
	}
	cmd.Dir = c.Dir
	cmd.Env = r.environ(c)
	cmd.SysProcAttr = procAttr(c.Foreground)
	cmd.ExtraFiles = closedFiles()
	cmd.Cancel = func() error {
		if c.OnKill != nil {
			c.OnKill()
		}
		signalled.Store(true)
		return killTree(cmd.Process, c.Foreground)
	}

	// Linux kills the child when the thread that started it ends, as a thread does
	// with any goroutine that exits while locked to it. So no other may have ours.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	var stdout, stderr bytes.Buffer
	c.Stdout, c.Stderr = cmp.Or[io.Writer](c.Stdout, &stdout), cmp.Or[io.Writer](c.Stderr, &stderr)
	began := time.Now()
	streams, err := start(cmd, c, kill)
	if err != nil {
		if doomed.Err() != nil {
			return result.killed(context.Cause(doomed))
		}
		result.Code, result.LaunchErr = -1, err
		return result
	}
	result.Started = true
	if c.OnStart != nil {
		c.OnStart(cmd.Process.Pid)
	}
	_ = cmd.Wait() // ProcessState says all that the error would
	whole := streams.drain(doomed)

	result.Stdout, result.Stderr = stdout.Bytes(), stderr.Bytes()
	result.Duration = time.Since(began)
	if !whole || signalled.Load() && diedOfKill(cmd.ProcessState) {
		return result.killed(context.Cause(doomed))
	}
	result.Code, result.Signalled = exitCode(cmd.ProcessState), !cmd.ProcessState.Exited()
	return result
}

// watch calls kill at c's deadline, or c.Grace after ctx is done.
func watch(ctx, doomed context.Context, c Command, kill context.CancelCauseFunc) (stop func()) {
	timeout := cmp.Or(c.Timeout, DefaultTimeout)
	deadline := time.AfterFunc(timeout, func() {
		if ctx.Err() != nil { // cancelled first, and still in its grace
			kill(interruption(ctx))
		}
		kill(&killCause{Timeout, fmt.Errorf("%w after %v", ErrTimeout, timeout)})
	})
	unwatch := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(c.Grace):
			kill(interruption(ctx))
		case <-doomed.Done():
		}
	})
	return func() {
		deadline.Stop()
		unwatch()
	}
}

func (r *Runner) environ(c Command) []string {
	if r.Env == nil {
		return append(os.Environ(), c.Env...)
	}
	// Never nil, which exec would take to mean our environment.
	return append([]string{}, slices.Concat(r.Env, c.Env)...)
}
