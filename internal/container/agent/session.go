// Package agent is the host's end of a held-open session: one `docker exec` of
// the program in guest/agent, which then starts processes and opens sockets for
// us. The agent is the guest, so all that it says is bounded and unproven.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/guest/wire"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/shell"
)

const (
	openTimeout   = 30 * time.Second
	answerTimeout = 20 * time.Second
	idleTimeout   = 5 * time.Minute
	maxLife       = 30 * 24 * time.Hour

	// We send nothing after the program until it has spoken, so head cannot read too far.
	bootstrap = `file=/tmp/.ca-sandbox-agent.$$
		rm -f $file && head -c "$1" >$file && chmod 700 $file && PATH=${PATH#/usr/bin:/bin:} exec $file
		rm -f $file; exit 1`
)

// ErrNoAnswer means that the agent is there, but has stopped answering.
var ErrNoAnswer = errors.New("the agent in the box does not answer")

// A Session is safe for concurrent use. It closes itself when it has been idle.
type Session struct {
	// Container is the box that it is in.
	Container string

	mux    *wire.Mux
	hangUp context.CancelFunc
	ended  chan struct{} // the docker client has

	mu      sync.Mutex
	users   int
	idle    *time.Timer
	retired bool
}

// Open sends executable into a running container and starts it. The session outlives ctx.
func Open(ctx context.Context, engine *container.Engine, ref string, executable []byte) (*Session, error) {
	stdin, toAgent, err := os.Pipe() // docker reads a file itself, which saves a copy
	if err != nil {
		return nil, err
	}
	fromAgent, stdout := io.Pipe()
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s := &Session{Container: ref, ended: make(chan struct{}), hangUp: cancel}
	context.AfterFunc(life, func() { _, _ = toAgent.Close(), fromAgent.Close() })
	go func() { _, _ = toAgent.Write(executable) }() // if that fails, there is no hello
	var complaint text.Log
	go func() {
		defer close(s.ended)
		defer stdin.Close()
		defer cancel()
		engine.Hold(life, ref, shell.Script(bootstrap, strconv.Itoa(len(executable))), dockerexec.Command{
			Stdin: stdin, Stdout: stdout, Stderr: &complaint,
			Timeout: maxLife, MaxBytes: dockerexec.Unlimited,
		})
	}()

	ctx, stop := context.WithTimeoutCause(ctx, openTimeout, ErrNoAnswer)
	defer stop()
	detach := context.AfterFunc(ctx, cancel)
	hello := make([]byte, len(wire.Hello))
	_, _ = io.ReadFull(fromAgent, hello) // a short one differs
	if !detach() || string(hello) != wire.Hello {
		cancel()
		<-s.ended
		err := fmt.Errorf("the agent did not start in the box: %s", cmp.Or(complaint.Tail(), "it gave no reason"))
		err = sandbox.WithHint(err, "it needs room in /tmp, and for a dozen processes; `sandbox stop` frees both")
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	s.mux = wire.NewMux(fromAgent, toAgent, nil)
	s.idle = time.AfterFunc(idleTimeout, s.retire)
	go func() {
		<-s.mux.Done()
		s.idle.Stop()
		cancel()
	}()
	return s, nil
}

// Close ends the session. What it started goes on.
func (s *Session) Close() {
	s.mux.Close()
	s.hangUp()
	<-s.ended
}

// usable reports whether s takes new work. If so it stays open for that.
func (s *Session) usable() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.mux.Done():
		return false
	default:
		s.settle()
		return !s.retired
	}
}

// retire closes s once the work that it has is done.
func (s *Session) retire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = true
	s.settle()
}

func (s *Session) use(delta int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users += delta
	s.settle()
}

// settle is called with mu held.
func (s *Session) settle() {
	switch {
	case s.users > 0:
		s.idle.Stop()
	case s.retired:
		s.mux.Close()
	default:
		s.idle.Reset(idleTimeout)
	}
}

// A Stream keeps its session open until it is closed.
type Stream struct {
	*wire.Stream
	release func()
}

// Close implements io.Closer.
func (s Stream) Close() error {
	defer s.release()
	return s.Stream.Close()
}

func (s *Session) open() (Stream, error) {
	stream, err := s.mux.Open()
	if err != nil {
		return Stream{}, err
	}
	s.use(1)
	return Stream{stream, sync.OnceFunc(func() { s.use(-1) })}, nil
}

// ErrNoJob is the agent's word that it does not know a job.
var ErrNoJob = errors.New("no such job")

// ErrFull is the agent's word that it has refused a job for want of processes.
var ErrFull = errors.New("the box has no room for another job")

// Ask sends a request once, and waits for its reply. The stream outlives ctx,
// and the caller closes it unless there is an error.
func (s *Session) Ask(ctx context.Context, req wire.Request) (Stream, wire.Reply, error) {
	stream, err := s.open()
	if err != nil {
		return stream, wire.Reply{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, ErrNoAnswer)
	defer cancel()
	detach := context.AfterFunc(ctx, func() { _ = stream.Close() })
	var reply wire.Reply
	if err = wire.Send(stream, req); err == nil {
		reply, err = wire.Receive[wire.Reply](stream)
	}
	switch {
	case !detach():
		if err = context.Cause(ctx); errors.Is(err, ErrNoAnswer) {
			s.retire()
		}
	case reply.NoJob:
		err = ErrNoJob
	case reply.Full:
		err = ErrFull
	case reply.Error != "":
		err = errors.New(text.Line(reply.Error))
	}
	if err != nil {
		_ = stream.Close()
	}
	return stream, reply, err
}
