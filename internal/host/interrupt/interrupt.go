// Package interrupt turns signals into one cancellation for a whole run.
package interrupt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"
)

// Signal is the cause of a context that a signal ended.
type Signal struct{ number syscall.Signal }

func (s Signal) Error() string { return "cancelled (" + s.number.String() + ")" }

// One signal often arrives twice: timeout(1) sends it to us and then to our
// group, and a wrapper such as npm passes on the Ctrl-C that we got ourselves.
const (
	// gather is waited out before a SIGINT takes effect, so that a person who has
	// seen any of that effect is always heard again.
	gather = 50 * time.Millisecond
	// echo is how long after the first signal a SIGTERM is still the same one.
	echo = time.Second
)

// Context returns a context that the first SIGINT, SIGTERM or SIGHUP ends. A
// later one calls exit with its code, cleanup or no cleanup.
func Context(exit func(code int)) context.Context {
	// With SIGPIPE taken, a closed stdout is an error to handle, not our death.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	next := func() Signal {
		number, _ := (<-signals).(syscall.Signal)
		return Signal{number}
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		first := next()
		began := time.Now()
		if first.number == syscall.SIGINT {
			time.Sleep(gather)
			for len(signals) > 0 {
				<-signals
			}
		}
		said := make(chan struct{})
		go func() { // stderr may be blocked
			fmt.Fprintln(os.Stderr, notice())
			close(said)
		}()
		select {
		case <-said:
		case <-time.After(100 * time.Millisecond):
		}
		cancel(first)
		for {
			// A closing terminal sends SIGHUP twice: that is no call to hurry.
			if again := next(); again.number == syscall.SIGINT || again.number == syscall.SIGTERM && time.Since(began) > echo {
				exit(again.code())
			}
		}
	}()
	return ctx
}

func (s Signal) code() int { return 128 + int(s.number) }

// ExitCode is 128 plus the number of the signal that ended ctx, if one did.
func ExitCode(ctx context.Context) (code int, signalled bool) {
	var s Signal
	if !errors.As(context.Cause(ctx), &s) {
		return 0, false
	}
	return s.code(), true
}

func notice() string {
	const line = "ca-sandbox: cancelling and cleaning up; interrupt again to quit at once"
	if term.IsTerminal(int(os.Stderr.Fd())) {
		return "\r\x1b[K" + line // over the echoed ^C, or a spinner
	}
	return line
}
