package remote

import (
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

	box      Box
	name     string
	out, err int64 // bytes delivered
}

// run carries out r at most once. One request holds it from start to end, while
// others, which are safe to repeat, fetch its output.
func (b Box) run(ctx context.Context, r *run) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	r.box, r.name = b, rand.Text()

	call, err := r.prepare(ctx)
	if err != nil || ctx.Err() != nil {
		reason := dockerexec.ReasonOf(ctx)
		r.forget(ctx)
		if reason != "" {
			err = nil
		}
		return Result{Outcome: sandbox.Outcome{KilledBy: reason}}, err
	}

	launched := make(chan error, 1)
	go func() {
		_, err := b.send(ctx, call)
		launched <- err
	}()

	result, err := r.follow(ctx, launched)
	result.Sent = true
	if reason := dockerexec.ReasonOf(ctx); err != nil && reason != "" {
		result.KilledBy, err = reason, nil
	}
	switch {
	case errors.Is(err, sandbox.ErrNotFound):
	case err != nil || result.KilledBy != "":
		result.Dead = r.end(ctx, err == nil && result.KilledBy != dockerexec.Overflow)
	default:
		r.forget(ctx)
	}
	return result, err
}

// follow delivers output until the run is over. The launch's own reply says
// only when to look: a gateway that drops it loses nothing.
func (r *run) follow(ctx context.Context, launched <-chan error) (Result, error) {
	var (
		pause     Backoff
		launchErr error
		misses    int
		patience  = fewMisses
	)
	for wait := pause.Next(); ; {
		select {
		case <-ctx.Done():
			return Result{}, context.Cause(ctx)
		case launchErr = <-launched:
			launched = nil
		case <-time.After(wait):
		}
		wait = pause.Next()
		f, err := r.read(ctx, "op_read")
		if errors.Is(err, sandbox.ErrNotFound) {
			return Result{}, err
		}
		if err != nil {
			// A service that takes one request at a time fails reads until the
			// launch ends. A sandbox that is stopped or gone stays so.
			if launched == nil {
				misses++
			}
			if Status(err) == http.StatusBadRequest || Status(err) == http.StatusNotFound || misses >= patience {
				return Result{}, unknownFate(err)
			}
			continue
		}
		if misses = 0; f.state == stateRunning {
			patience = manyMisses
		}
		if err := r.deliver(f); err != nil {
			return Result{}, err
		}
		if result, over, err := r.judge(f, launched == nil, launchErr); over {
			return result, err
		}
		if len(f.out)+len(f.err) > 0 {
			pause = Backoff{}
			wait = pause.Next()
		}
		if r.behind(f) {
			wait = 0
		}
	}
}

func (r *run) behind(f frame) bool { return r.out < f.outSize || r.err < f.errSize }

// judge decides from a delivered frame whether the run is over, and how.
func (r *run) judge(f frame, launchOver bool, launchErr error) (result Result, over bool, err error) {
	switch {
	case r.MaxBytes != dockerexec.Unlimited && f.outSize+f.errSize > r.MaxBytes:
		result.KilledBy = dockerexec.Overflow
	case f.state == stateEnded:
		result.KilledBy, result.Interrupted = dockerexec.Abort, true
	case r.behind(f) || f.state == stateRunning:
		return result, false, nil
	case f.state == stateExited:
		result.ExitCode = f.code
	case f.state == stateFull:
		err = fmt.Errorf("the command exited with %d, but the sandbox could not store all of its output; "+
			"is its disk full?", f.code)
	case !launchOver:
		return result, false, nil
	case launchErr != nil && f.state == stateAbsent:
		err = unknownFate(launchErr)
	default:
		err = unknownFate(errors.New("the shell that ran the command was killed, or its sandbox was restarted"))
	}
	return result, true, err
}

func unknownFate(err error) error {
	return sandbox.WithHint(err,
		"the command may have run, and was not sent again; look at its effects before you repeat it")
}

// end kills the run, or bars it if it has yet to arrive, and reports whether
// that was confirmed. It outlives ctx: it is the cleanup for a cancel.
func (r *run) end(ctx context.Context, wantOutput bool) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endTimeout)
	defer cancel()
	f, err := r.read(ctx, "op_end")
	if err == nil && wantOutput {
		_ = r.deliver(f) // the run's fate is settled already
	}
	return err == nil
}

// forget frees the run's space. What it misses, a later run sweeps.
func (r *run) forget(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endTimeout)
	defer cancel()
	_, _ = r.box.op(ctx, r.name, "op_forget")
}
