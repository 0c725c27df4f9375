package agent

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/guest/wire"
)

const (
	// startTimeout is how long a process may take to its first output. The exec
	// wrapper speaks at once, so after that the agent counts as frozen.
	startTimeout = 5 * time.Second
	// linger is how long a killed call waits for a writer that blocks.
	linger = 500 * time.Millisecond

	// lost is the code of a process whose end we did not hear of.
	lost = -1
)

// A streamError is a failure of one of the caller's streams.
type streamError struct{ error }

func (e streamError) Unwrap() error { return e.error }

// Run implements container.Transport. As with `docker exec`, a kill ends only our
// connection to the process.
func (s *Session) Run(ctx context.Context, argv, env []string, c dockerexec.Command) dockerexec.Result {
	if reason := dockerexec.ReasonOf(ctx); reason != "" {
		return dockerexec.Result{KilledBy: reason, Code: reason.ExitCode()}
	}
	stream, err := s.open()
	if err != nil {
		return dockerexec.Result{Code: lost}
	}
	defer stream.Close()
	began := time.Now()
	ctx, stop := context.WithTimeout(ctx, cmp.Or(c.Timeout, dockerexec.Deadline("exec")))
	defer stop()
	ctx, kill := context.WithCancelCause(ctx)
	defer kill(nil)
	silence := time.AfterFunc(startTimeout, func() { kill(ErrNoAnswer) })

	go func() {
		if wire.Send(stream, wire.Request{Op: wire.OpRun, Argv: argv, Env: env}) == nil {
			feed(stream, c.Stdin, kill)
		}
	}()
	exited := make(chan int, 1)
	go func() { exited <- receive(stream, c, silence, kill) }()
	result := dockerexec.Result{Started: true, Code: lost}
	select {
	case result.Code = <-exited:
	case <-ctx.Done():
		_ = stream.Close()
		select {
		case <-exited:
		case <-time.After(linger):
		}
	}
	result.Duration = time.Since(began)

	cause := context.Cause(ctx)
	if silence.Stop() || errors.Is(cause, ErrNoAnswer) {
		s.retire()
	}
	switch {
	case result.Code != lost, cause == nil, errors.Is(cause, ErrNoAnswer):
		return result
	case errors.Is(cause, dockerexec.ErrOverflow):
		result.KilledBy = dockerexec.Overflow
	case errors.As(cause, new(streamError)):
		result.KilledBy, result.StreamErr = dockerexec.Abort, cause
	default:
		result.KilledBy = dockerexec.ReasonOf(ctx)
	}
	result.Code = result.KilledBy.ExitCode()
	return result
}

func feed(stream Stream, stdin io.Reader, kill context.CancelCauseFunc) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := stdin.Read(buffer)
		if _, writeErr := stream.Write(buffer[:n]); writeErr != nil {
			return
		}
		if errors.Is(err, io.EOF) {
			_ = stream.CloseWrite()
			return
		}
		if err != nil {
			kill(streamError{err})
			return
		}
	}
}

// receive passes on a process's output, and returns its exit code.
func receive(stream Stream, c dockerexec.Command, silence *time.Timer, kill context.CancelCauseFunc) int {
	room := cmp.Or(c.MaxBytes, dockerexec.ExecMaxBytes)
	for first := true; ; first = false {
		tag, data, err := wire.ReadRecord(stream)
		if err != nil || first && !silence.Stop() {
			return lost
		}
		w := c.Stdout
		switch {
		case tag == wire.Exit && len(data) == 1:
			return int(data[0])
		case tag == wire.Stderr:
			w = c.Stderr
		case tag != wire.Stdout:
			return lost
		}
		overflow := c.MaxBytes != dockerexec.Unlimited && int64(len(data)) > room
		if overflow {
			data = data[:room]
			kill(dockerexec.ErrOverflow)
		}
		room -= int64(len(data))
		if _, err := w.Write(data); err != nil || overflow {
			kill(streamError{err}) // after an overflow, that stays the cause
			return lost
		}
	}
}
