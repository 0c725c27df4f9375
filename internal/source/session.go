package source

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"sync"
)

// A session is a shell that stays alive and runs what we send it, so that a
// clone, its listing and every read cost one container between them.
type session struct {
	mu     sync.Mutex
	stdin  *os.File
	stdout *bufio.Reader
	cancel context.CancelCauseFunc
	done   chan struct{}
	// code and err are the shell's end; read them once done is closed.
	code int
	err  error
}

// A shellRunner runs a shell that takes its commands from stdin, to its end.
type shellRunner func(ctx context.Context, stdin *os.File, stdout io.Writer) (code int, err error)

var errShellEnded = errors.New("the container ended early")

// startSession's shell lasts until close, or until an ask fails.
func startSession(ctx context.Context, run shellRunner) (*session, error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	output, sink := io.Pipe()
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	s := &session{stdin: ours, stdout: bufio.NewReaderSize(output, 64<<10), cancel: cancel, done: make(chan struct{})}
	context.AfterFunc(ctx, func() { sink.CloseWithError(context.Cause(ctx)) })
	go func() {
		defer close(s.done)
		s.code, s.err = run(ctx, theirs, sink)
		theirs.Close()
		cancel(errShellEnded)
	}()
	return s, nil
}

// ask sends commands, which must not read stdin, and has answer read their output.
func (s *session) ask(ctx context.Context, commands string, answer func(*bufio.Reader) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer context.AfterFunc(ctx, func() { s.cancel(context.Cause(ctx)) })()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		// If this fails the shell has gone, and answer finds that out.
		_, _ = io.WriteString(s.stdin, "{\n"+commands+"\n}\n")
	}()
	err := answer(s.stdout)
	if err != nil {
		s.close()
	}
	<-sent
	return err
}

// close ends the shell's client and waits for it.
func (s *session) close() {
	s.cancel(os.ErrClosed)
	s.stdin.Close()
	<-s.done
}
