package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/egress"
	"github.com/sandbox/sandbox/internal/host/inflight"
	"github.com/sandbox/sandbox/internal/sandbox"
)

const shellTimeout = 24 * time.Hour

// Exec implements sandbox.Provider.
func (p *Provider) Exec(ctx context.Context, req sandbox.ExecRequest) (sandbox.Outcome, error) {
	p.keepTethered(ctx, req.ID)
	var run container.Execution
	for range 2 { // a held session may have ended, or been frozen
		session, release, err := p.sessionFor(ctx, req)
		switch {
		case err == nil:
			defer release()
			if run = session.Exec(ctx, req); run.Released {
				return p.conclude(ctx, req, session.Container, run, nil)
			}
		case errors.Is(err, errExpired) && req.EvenIfExpired:
			return p.execExpired(ctx, req)
		case errors.Is(err, container.ErrNoAnswer) && req.Timeout > 0 && req.Timeout <= container.AnswerTimeout:
			return sandbox.Outcome{KilledBy: dockerexec.Timeout, Notice: notStarted}, nil
		case ctx.Err() == nil:
			return sandbox.Outcome{}, err
		}
		if reason := dockerexec.ReasonOf(ctx); reason != "" {
			return sandbox.Outcome{KilledBy: reason, Notice: notStarted}, nil
		}
	}
	return sandbox.Outcome{}, fmt.Errorf("the command could not be started: %w", run.Err())
}

const notStarted = "the command was not started."

func (p *Provider) sessionFor(ctx context.Context, req sandbox.ExecRequest) (*container.Session, func(), error) {
	if p.HoldSessions {
		session, err := p.held(ctx, req.ID, p.wake)
		return session, func() {}, err
	}
	const startUp = 2 * time.Second
	patience := min(cmp.Or(req.Timeout, container.AnswerTimeout)+startUp, container.AnswerTimeout)
	session, err := p.connect(ctx, req.ID, p.wake, false, patience)
	return session, session.Close, err
}

// Shell implements sandbox.Sheller.
func (p *Provider) Shell(ctx context.Context, shell sandbox.ShellRequest) (sandbox.Outcome, error) {
	req := sandbox.ExecRequest{
		ID: shell.ID, Argv: []string{shell.Shell}, Stdin: shell.Stdin, Stdout: shell.Stdout, Stderr: shell.Stderr,
		Timeout: shellTimeout, MaxBytes: dockerexec.Unlimited, KillOnCancel: true, StopIfAlone: true, Housekeeping: true,
	}
	if !shell.Terminal {
		return p.Exec(ctx, req)
	}
	session, err := p.connect(ctx, req.ID, p.wake, false, container.AnswerTimeout)
	if err != nil {
		return sandbox.Outcome{}, err
	}
	streams := dockerexec.Command{Stdin: req.Stdin, Stdout: req.Stdout, Stderr: req.Stderr, Timeout: shellTimeout}
	run, err := session.Terminal(ctx, shell.Shell, streams)
	if !run.Released {
		return run.Outcome, err
	}
	return p.conclude(ctx, req, session.Container, run, err)
}

// conclude ends what is left of a command, and gives its outcome. The err is what
// is known already of one that has not Ended.
func (p *Provider) conclude(
	ctx context.Context, req sandbox.ExecRequest, ref string, run container.Execution, err error,
) (sandbox.Outcome, error) {
	killOnly := sandbox.ExecRequest{ID: req.ID, KillOnCancel: true}
	switch {
	case run.StreamErr != nil: // a reader such as `head` is no reason to stop the box
		return sandbox.Outcome{}, fmt.Errorf("%w; %s", run.StreamErr, p.end(ctx, killOnly, ref, run, "that"))
	case run.KilledBy != "":
		run.Notice = p.end(ctx, req, ref, run, sandbox.Occasion(run.KilledBy))
	case !run.Ended && err == nil:
		// A command that killed our program may well have gone on.
		if err = p.engine.Explain(ctx, &run); err == nil {
			run.Notice = p.end(ctx, killOnly, ref, run, "its parent was killed")
		}
	}
	switch {
	case errors.Is(err, container.ErrBoxStopped):
		run.KilledBy, run.Notice = dockerexec.Abort, err.Error()+"."
	case err != nil:
		return sandbox.Outcome{}, sandbox.WithHint(fmt.Errorf("%w; %s", err, p.end(ctx, req, ref, run, "losing contact")),
			"check the engine with `sandbox doctor`, then look at what the command left")
	case run.DiskExceeded:
		run.Notice = sandbox.DiskNotice
	}
	// This costs a docker call, which of our own work only a shell is worth.
	if run.EgressMark != "" && (!req.Housekeeping || req.StopIfAlone) {
		// The command has run, and an unreadable log must not cost its result.
		run.DeniedHosts, _ = egress.DeniedSince(ctx, p.engine, req.ID, run.EgressMark)
	}
	return run.Outcome, nil
}

// end ends what is left of a command, as req asks, and says how.
func (p *Provider) end(
	ctx context.Context, req sandbox.ExecRequest, ref string, run container.Execution, after string,
) string {
	id := req.ID
	if !req.KillOnCancel || req.StopIfAlone && inflight.ByCancel(ctx) {
		return p.stopAfter(ctx, id, ref, after)
	}
	waiting, cancel := context.WithTimeout(context.WithoutCancel(ctx), lockTimeout)
	p.afterPause(waiting, id)() // a box that is paused for a fork cannot confirm a kill
	cancel()
	var alone bool
	if req.StopIfAlone {
		var release func()
		alone, release = inflight.Alone(ctx, p.engine.Env, id)
		defer release()
	}
	switch others, err := p.engine.Kill(ctx, ref, run); {
	case alone && !others:
		return p.stopAfter(ctx, id, ref, after)
	case err == nil:
		return sandbox.KilledNotice(after)
	}
	return "could not confirm that the command's processes were killed; " + p.stopAfter(ctx, id, ref, after)
}

func (p *Provider) stopAfter(ctx context.Context, id, ref, after string) string {
	defer p.lock(context.WithoutCancel(ctx), id)()
	stopped, err := p.engine.Stop(ctx, ref)
	if err != nil {
		return fmt.Sprintf("could not stop container %s after %s: %v", stopped, after, err)
	}
	return fmt.Sprintf("stopped container %s after %s.", stopped, after)
}

// Interrupt implements sandbox.Provider. It stops the box if a command runs in
// it, or if the box cannot say.
func (p *Provider) Interrupt(ctx context.Context, id string) (sandbox.Interrupted, error) {
	defer p.lock(ctx, id)()
	found, err := p.find(ctx, id)
	if err != nil || !found.box.Running() {
		return sandbox.Interrupted{}, err
	}
	var result sandbox.Interrupted
	result.Execs, err = p.engine.Commands(ctx, found.box.Ref)
	switch {
	case err == nil && result.Execs == 0, container.IsStopped(err), container.IsMissing(err):
		return result, nil
	case ctx.Err() != nil:
		return result, context.Cause(ctx)
	case err != nil:
		result.Notes = []string{"stopped the box, which could not say what runs in it: " + err.Error()}
	}
	_, err = p.engine.Stop(ctx, found.box.Ref)
	return result, err
}
