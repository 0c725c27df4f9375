package live

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Patience is how long a test waits for anything. It ends a hang; it measures nothing.
const Patience = 5 * time.Minute

// A Process is a command of the test. Change Cmd before Start to give it
// input, other outputs or more variables.
type Process struct {
	Cmd *exec.Cmd

	t              testing.TB
	stdout, stderr lockedBuffer
	done           chan struct{}
	drained        chan struct{} // on a terminal, closed once all its output is read
}

// Program prepares any program to run in the Env, in a session of its own.
func (e *Env) Program(name string, args ...string) *Process {
	p := &Process{Cmd: exec.Command(name, args...), t: e.T, done: make(chan struct{})}
	p.Cmd.Dir, p.Cmd.Env = e.Dir, e.Environ()
	p.Cmd.Stdout, p.Cmd.Stderr = &p.stdout, &p.stderr
	p.Cmd.WaitDelay = 5 * time.Second
	detach(p.Cmd)
	return p
}

// Command prepares `sandbox args`.
func (e *Env) Command(args ...string) *Process {
	e.T.Helper()
	return e.Program(Binary(e.T, "sandbox"), args...)
}

// Start starts `sandbox args`.
func (e *Env) Start(args ...string) *Process {
	e.T.Helper()
	return e.Command(args...).Start()
}

// Run runs `sandbox args` to its end, whatever its exit code.
func (e *Env) Run(args ...string) Result {
	e.T.Helper()
	return e.Command(args...).Run()
}

// Must runs `sandbox args`, which must exit 0.
func (e *Env) Must(args ...string) Result {
	e.T.Helper()
	return e.Run(args...).Want(0)
}

// Start starts the process. If it outlives the test, it is killed.
func (p *Process) Start() *Process {
	p.t.Helper()
	Check(p.t, p.Cmd.Start())
	go func() {
		_ = p.Cmd.Wait() // Wait reports ProcessState
		if p.drained != nil {
			select {
			case <-p.drained:
			case <-time.After(p.Cmd.WaitDelay):
			}
		}
		close(p.done)
	}()
	p.t.Cleanup(func() {
		p.SignalGroup(syscall.SIGKILL)
		<-p.done
	})
	return p
}

// Run starts the process and waits for it.
func (p *Process) Run() Result {
	p.t.Helper()
	return p.Start().Wait()
}

// Wait waits for the process to end.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(Patience):
		p.Signal(syscall.SIGQUIT) // a Go program then prints its goroutines
		time.Sleep(time.Second)
		p.t.Fatalf("still running after %v: %s", Patience, p.soFar())
	}
	result := p.soFar()
	result.Code = p.Cmd.ProcessState.ExitCode()
	return result
}

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Signal signals the process alone, as kill(1) does. It may have ended.
func (p *Process) Signal(signal os.Signal) { _ = p.Cmd.Process.Signal(signal) }

// SignalGroup signals its process group, as a terminal's Ctrl-C does.
func (p *Process) SignalGroup(signal syscall.Signal) {
	if !p.Exited() {
		signalGroup(p.Cmd.Process, signal)
	}
}

// Stdout returns what the process has printed there so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns what the process has printed there so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Await waits for an event that must come before the process ends.
func (p *Process) Await(what string, happened func() bool) {
	p.t.Helper()
	Eventually(p.t, what, func() bool {
		exited := p.Exited()
		if happened() {
			return true
		}
		if exited {
			p.t.Fatalf("ended while the test waited for %s: %s", what, p.Wait())
		}
		return false
	})
}

// AwaitOutput waits for text on either stream.
func (p *Process) AwaitOutput(text string) {
	p.t.Helper()
	p.Await(fmt.Sprintf("the output %q", text), func() bool {
		return strings.Contains(p.Stdout(), text) || strings.Contains(p.Stderr(), text)
	})
}

func (p *Process) soFar() Result {
	return Result{t: p.t, Args: p.Cmd.Args[1:], Code: -1, Stdout: p.Stdout(), Stderr: p.Stderr()}
}

// Eventually polls until something has happened.
func Eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	start := time.Now()
	for !happened() {
		waited := time.Since(start)
		if waited > Patience {
			t.Fatalf("waited %v for %s", Patience, what)
		}
		time.Sleep(min(2*time.Millisecond+waited/20, 200*time.Millisecond))
	}
}

type lockedBuffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}
