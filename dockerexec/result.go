package dockerexec

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

// KillReason is why a call was ended. The zero value means that it was not.
type KillReason string

// The reasons for a kill.
const (
	Timeout  KillReason = "timeout"
	Abort    KillReason = "abort"
	Overflow KillReason = "overflow"
)

// ExitCode is the code that stands for k: 124, 130 or 1, and 0 for no kill.
func (k KillReason) ExitCode() int {
	switch k {
	case Timeout:
		return 124
	case Abort:
		return 130
	case Overflow:
		return 1
	}
	return 0
}

// ReasonOf tells what ended ctx: Timeout for a deadline, Abort for any other
// cancel, and no reason while it is live.
func ReasonOf(ctx context.Context) KillReason {
	switch {
	case ctx.Err() == nil:
		return ""
	case errors.Is(ctx.Err(), context.DeadlineExceeded), errors.Is(context.Cause(ctx), ErrTimeout):
		return Timeout
	}
	return Abort
}

var (
	// ErrTimeout is wrapped by the error of a call that passed its deadline.
	ErrTimeout = errors.New("timed out")
	// ErrOverflow is wrapped by the error of a call that printed too much.
	ErrOverflow = errors.New("output passed the limit")
)

type killCause struct {
	reason KillReason
	error
}

type streamError struct{ error }

func (e streamError) Unwrap() error { return e.error }

func interruption(ctx context.Context) error {
	cause := &killCause{ReasonOf(ctx), context.Cause(ctx)}
	if cause.reason == Timeout && !errors.Is(cause.error, ErrTimeout) {
		cause.error = fmt.Errorf("%w: %w", ErrTimeout, cause.error)
	}
	return cause
}

// Result is how a call ended.
type Result struct {
	// Code is the exit code: the child's, 128 plus the signal that it died of,
	// KilledBy's, or -1 if it could not be launched.
	Code           int
	Stdout, Stderr []byte // the streams that were captured
	KilledBy       KillReason
	Started        bool
	LaunchErr      error
	// StreamErr is set if the call was aborted by a failure of one of the
	// caller's streams, as opposed to a cancel.
	StreamErr error
	// Signalled tells a child that died of someone else's signal from one that
	// exited with the same Code.
	Signalled bool
	Duration  time.Duration

	program string
	args    []string
	cause   error
}

func (r Result) killed(cause error) Result {
	r.KilledBy, r.cause = Abort, cause
	var kill *killCause
	if errors.As(cause, &kill) {
		r.KilledBy, r.cause = kill.reason, kill.error
	}
	if errors.As(r.cause, new(streamError)) {
		r.StreamErr = r.cause
	}
	r.Code = r.KilledBy.ExitCode()
	return r
}

// Err is nil for exit 0, and an *Error otherwise.
func (r Result) Err() error {
	if r.Code == 0 {
		return nil
	}
	return &Error{r}
}

// Message is the cause of a failure: why the call was killed or not launched,
// or else its stderr.
func (r Result) Message() string {
	if cause := (&Error{r}).Unwrap(); cause != nil {
		return cause.Error()
	}
	return strings.TrimSpace(string(r.Stderr))
}

// Error is a call that failed. Its text names the program and its subcommand,
// and no other argument.
type Error struct{ Result }

const maxErrorText = 2000

func (e *Error) Error() string {
	name := filepath.Base(e.program)
	if len(e.args) > 0 && !strings.HasPrefix(e.args[0], "-") {
		name += " " + e.args[0]
	}
	message := e.Message()
	if len(message) > maxErrorText {
		message = "..." + strings.ToValidUTF8(message[len(message)-maxErrorText:], "")
	}
	switch {
	case e.Unwrap() != nil:
		return name + ": " + message
	case message == "":
		return fmt.Sprintf("%s: exit %d", name, e.Code)
	}
	return fmt.Sprintf("%s: exit %d: %s", name, e.Code, message)
}

// Unwrap returns the launch failure or the cause of the kill, if there is one.
func (e *Error) Unwrap() error {
	if e.LaunchErr != nil {
		return e.LaunchErr
	}
	return e.cause
}
