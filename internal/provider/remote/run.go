package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/sandbox"
)

const (
	// serviceGrace puts the service's deadline after ours, so that it matters
	// only if we die.
	serviceGrace = 10 * time.Second
	// endTimeout bounds how long a cancel waits for a service that is stuck.
	endTimeout = 5 * time.Second
	// Once the launch's request is over, this many reads in a row may fail:
	// about a second's worth, or half a minute's if the script was seen to run.
	fewMisses, manyMisses = 4, 40
)

// A Result is how a run ended. Its Notice is for the provider to write.
type Result struct {
	sandbox.Outcome
	Sent bool // the run may have started
	Dead bool // we ended it, and saw all of its processes go
	// Interrupted means that another process ended it.
	Interrupted bool
}

// A run is shell text on its way to be run once, in the repository's directory. Its
// request gives the streams and the limits. Stdin is uploaded to its end before the start.
type run struct {
	sandbox.ExecRequest
	script string
	// secret is shell text that runs first. It travels in the request's
	// environment, which a service is less likely to log than a command.
	secret string

	box       Box
	delivered [2]int64 // bytes of stdout and of stderr
}

// once carries out r at most once. One request holds it from start to end, while
// others, which are safe to repeat, fetch its output.
func (r *run) once(ctx context.Context) (result Result, err error) {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	r.box.run = rand.Text()
	if err = cmp.Or(r.prepare(ctx), ctx.Err()); err == nil {
		result, err = r.follow(ctx)
		result.Sent = true
	}
	if reason := dockerexec.ReasonOf(ctx); err != nil && reason != "" {
		result.KilledBy, err = reason, nil
	}

	// What follows outlives ctx: it is the cleanup for a cancel.
	ending, stop := context.WithTimeout(context.WithoutCancel(ctx), endTimeout)
	defer stop()
	switch {
	case errors.Is(err, sandbox.ErrNotFound):
	case result.Sent && (err != nil || result.KilledBy != ""):
		last, unconfirmed := r.read(ending, "op_end") // this also bars a launch that has yet to arrive
		if result.Dead = unconfirmed == nil; err == nil && result.KilledBy != dockerexec.Overflow {
			_ = r.deliver(last) // the run's fate is settled already
		}
	default:
		_, _ = r.box.Ask(ending, "op_forget") // what this misses, a later run sweeps
	}
	return result, err
}

// follow launches the run, and delivers output until it is over. The launch's own
// reply says only when to look: a gateway that drops it loses nothing.
func (r *run) follow(ctx context.Context) (result Result, _ error) {
	launched := r.launch(ctx)
	var (
		pause     Backoff
		launchErr error
		misses    int
		patience  = fewMisses
	)
	for wait := pause.Next(); ; {
		select {
		case <-ctx.Done():
			return result, context.Cause(ctx)
		case launchErr = <-launched:
			launched = nil
		case <-time.After(wait):
		}
		wait = pause.Next()
		f, err := r.read(ctx, "op_read")
		if errors.Is(err, sandbox.ErrNotFound) {
			return result, err
		}
		if err != nil {
			// A service that takes one request at a time fails reads until the
			// launch ends. A sandbox that is stopped or gone stays so.
			if launched == nil {
				misses++
			}
			if Status(err) == http.StatusBadRequest || Status(err) == http.StatusNotFound || misses >= patience {
				return result, unknownFate(err)
			}
			continue
		}
		if misses = 0; len(f.pieces[0])+len(f.pieces[1]) > 0 {
			pause = Backoff{}
			wait = pause.Next()
		}
		if f.state == stateRunning {
			patience = manyMisses
		}
		switch err := r.deliver(f); {
		case err != nil:
			return result, err
		case r.MaxBytes != dockerexec.Unlimited && f.sizes[0]+f.sizes[1] > r.MaxBytes:
			result.KilledBy = dockerexec.Overflow
			return result, nil
		case f.state == stateEnded:
			result.KilledBy, result.Interrupted = dockerexec.Abort, true
			return result, nil
		case r.delivered[0] < f.sizes[0] || r.delivered[1] < f.sizes[1]:
			wait = 0
		case f.state == stateExited:
			result.ExitCode = f.code
			return result, nil
		case f.state == stateFull:
			return result, fmt.Errorf("the command exited with %d, but the sandbox could not store all of its output; "+
				"is its disk full?", f.code)
		case f.state == stateRunning || launched != nil:
		case f.state == stateAbsent && launchErr != nil:
			return result, unknownFate(launchErr)
		default:
			return result, unknownFate(errors.New("the shell that ran the command was killed, or its sandbox was restarted"))
		}
	}
}

func unknownFate(err error) error {
	return sandbox.WithHint(err,
		"the command may have run, and was not sent again; look at its effects before you repeat it")
}
