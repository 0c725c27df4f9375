package docker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/host/inflight"
	"github.com/sandbox/sandbox/internal/sandbox"
)

const (
	// wakeTries allows for others stopping the box as we start it.
	wakeTries    = 4
	wakePause    = 100 * time.Millisecond
	shellTimeout = 24 * time.Hour
)

// Exec implements sandbox.Provider.
func (p *Provider) Exec(ctx context.Context, req sandbox.ExecRequest) (sandbox.Outcome, error) {
	h := handling{ending: stopBox, denials: !req.Housekeeping}
	if req.KillOnCancel && req.StopIfAlone {
		h.ending = stopIfAlone
	} else if req.KillOnCancel {
		h.ending = killOnly
	}
	x := container.Exec{
		Argv: req.Argv, Env: req.Env, Workdir: req.Workdir, Timeout: req.Timeout, MaxBytes: req.MaxBytes,
		Stdin: req.Stdin, Stdout: req.Stdout, Stderr: req.Stderr, Housekeeping: req.Housekeeping,
	}
	outcome, err := p.command(ctx, req.ID, h, x)
	if req.EvenIfExpired && errors.Is(err, errExpired) {
		return p.execExpired(ctx, req.ID, x)
	}
	return outcome, err
}

// Shell implements sandbox.Sheller.
func (p *Provider) Shell(ctx context.Context, req sandbox.ShellRequest) (sandbox.Outcome, error) {
	if !req.Terminal {
		return p.command(ctx, req.ID, handling{ending: stopIfAlone, denials: true}, container.Exec{
			Argv: []string{req.Shell}, Timeout: shellTimeout, MaxBytes: dockerexec.Unlimited, Housekeeping: true,
			Stdin: req.Stdin, Stdout: req.Stdout, Stderr: req.Stderr,
		})
	}
	ref, err := p.wake(ctx, req.ID)
	if err != nil {
		return sandbox.Outcome{}, err
	}
	x := container.Exec{Argv: []string{req.Shell}, Env: []string{"PS1=sandbox:$PWD$ "}}
	streams := dockerexec.Command{Stdin: req.Stdin, Stdout: req.Stdout, Stderr: req.Stderr, Timeout: shellTimeout}
	run, err := p.engine.Terminal(ctx, ref, x, streams)
	if run.Client.LaunchErr != nil {
		return sandbox.Outcome{}, err
	}
	return p.conclude(ctx, req.ID, ref, handling{ending: stopIfAlone}, run, err)
}

// An ending is how a command is ended that has not done so by itself.
type ending int

const (
	stopBox ending = iota
	killOnly
	stopIfAlone // killOnly while other work runs in the box
)

// handling is what is done around a command.
type handling struct {
	ending  ending
	denials bool // its outcome names the hosts that were denied, which costs a docker call
}

func (p *Provider) command(ctx context.Context, id string, h handling, x container.Exec) (sandbox.Outcome, error) {
	var err error
	ref, run, warm := p.launchWarm(ctx, id, x)
	if !warm {
		ref, run, err = p.launch(ctx, id, x)
	}
	if err != nil {
		if reason := dockerexec.ReasonOf(ctx); reason != "" {
			return sandbox.Outcome{KilledBy: reason, Notice: "the command was not started."}, nil
		}
		return sandbox.Outcome{}, err
	}
	return p.conclude(ctx, id, ref, h, run, nil)
}

// conclude ends what is left of a command, and gives its outcome. The err is what
// is known already of one that has not Ended.
func (p *Provider) conclude(
	ctx context.Context, id, ref string, h handling, run container.Execution, err error,
) (outcome sandbox.Outcome, _ error) {
	switch {
	case run.Client.StreamErr != nil: // a reader such as `head` is no reason to stop the box
		return outcome, fmt.Errorf("%w; %s", run.Client.StreamErr, p.end(ctx, id, ref, run, killOnly, "that"))
	case run.Client.KilledBy != "":
		outcome.KilledBy = run.Client.KilledBy
		outcome.Notice = p.end(ctx, id, ref, run, h.ending, sandbox.Occasion(outcome.KilledBy))
	case !run.Ended && err == nil:
		// A command that killed its wrapper may well have gone on.
		if err = p.engine.Explain(ctx, &run); err == nil {
			outcome.Notice = p.end(ctx, id, ref, run, killOnly, "its parent was killed")
		}
	}
	switch {
	case errors.Is(err, container.ErrBoxStopped):
		outcome.KilledBy, outcome.Notice = dockerexec.Abort, err.Error()+"."
	case err != nil:
		err = fmt.Errorf("%w; %s", err, p.end(ctx, id, ref, run, h.ending, "losing contact"))
		return sandbox.Outcome{}, sandbox.WithHint(err, "check the engine with `sandbox doctor`, then look at what the command left")
	}
	outcome.ExitCode, outcome.OOMKilled = run.Client.Code, run.OOMKilled
	if outcome.DiskExceeded = run.DiskExceeded; run.DiskExceeded {
		outcome.Notice = sandbox.DiskNotice
	}
	if run.EgressMark != "" && h.denials {
		outcome.DeniedHosts = p.deniedSince(context.WithoutCancel(ctx), id, run.EgressMark)
	}
	return outcome, nil
}

// launch runs x in the sandbox's box. It goes by name first, which costs one
// docker call, and looks for the box only if that did not release the command.
// An error means that the command has not run.
func (p *Provider) launch(ctx context.Context, id string, x container.Exec) (ref string, run container.Execution, err error) {
	attempt := func() bool {
		run = p.engine.Exec(ctx, ref, x)
		return launched(run)
	}
	if _, isID := sandbox.ProviderOf(id); isID {
		if ref = p.engine.BoxName(id); attempt() {
			return ref, run, nil
		}
	}
	for try := range wakeTries {
		time.Sleep(time.Duration(try) * wakePause)
		if ref, err = p.wake(ctx, id); err != nil || attempt() {
			return ref, run, err
		}
	}
	return ref, run, sandbox.WithHint(fmt.Errorf("the command could not be started: %s", run.Client.Message()),
		"a box needs /bin/sh and room for one more process; `sandbox stop "+id+"` ends all that runs in it")
}

// launched reports whether an exec must not be tried again.
func launched(run container.Execution) bool {
	return run.Released || run.Client.Started && run.Client.KilledBy != ""
}

// end ends what is left of a command whose client has gone, and says how.
func (p *Provider) end(ctx context.Context, id, ref string, run container.Execution, how ending, after string) string {
	if how == stopBox || how == stopIfAlone && inflight.ByCancel(ctx) {
		return p.stopAfter(ctx, id, ref, after)
	}
	waiting, cancel := context.WithTimeout(context.WithoutCancel(ctx), lockTimeout)
	p.afterStill(waiting, id)() // a box that is paused for a fork cannot confirm a kill
	cancel()
	var alone bool
	if how == stopIfAlone {
		var release func()
		alone, release = inflight.Alone(ctx, p.engine.Env, id)
		defer release()
	}
	switch others, err := p.engine.Kill(ctx, run); {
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
