package daytona

import (
	"context"
	"errors"
	"io"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/host/inflight"
	"github.com/sandbox/sandbox/internal/provider/remote"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// open starts a sandbox if it is stopped. It is the only recovery there is,
// and it comes before a command is sent.
func (p *Provider) open(ctx context.Context, id string) (record, remote.Box, error) {
	ctx, cancel := remote.Within(ctx, startTimeout, "starting the sandbox")
	defer cancel()
	r, err := p.start(ctx, id)
	if err != nil {
		return r, remote.Box{}, err
	}
	box, err := p.box(ctx, r)
	return r, box, err
}

// openOffline is open, for a sandbox that is about to run a user's command.
func (p *Provider) openOffline(ctx context.Context, id string) (remote.Box, error) {
	for retried := false; ; retried = true {
		r, box, err := p.open(ctx, id)
		if err != nil {
			return box, err
		}
		if _, err = p.checkOffline(ctx, r, box); err == nil || retried || !p.wentDown(ctx, id) {
			return box, err
		}
	}
}

// wentDown reports whether a sandbox that failed us was being stopped or deleted.
func (p *Provider) wentDown(ctx context.Context, id string) bool {
	r, err := p.get(ctx, id)
	return errors.Is(err, sandbox.ErrNotFound) || (err == nil && !r.usable() && !r.failed())
}

// Exec implements sandbox.Provider.
func (p *Provider) Exec(ctx context.Context, req sandbox.ExecRequest) (sandbox.Outcome, error) {
	box, err := p.openOffline(ctx, req.ID)
	if ctx.Err() != nil {
		return sandbox.Outcome{KilledBy: dockerexec.Abort}, nil
	}
	if err != nil {
		return sandbox.Outcome{}, err
	}
	result, err := box.Exec(ctx, req)
	if req.StopIfAlone && result.KilledBy != "" {
		req.KillOnCancel = req.KillOnCancel && !inflight.ByCancel(ctx)
		if req.KillOnCancel {
			alone, release := inflight.Alone(ctx, p.env, req.ID)
			defer release()
			req.KillOnCancel = !alone
		}
	}
	switch {
	case result.Interrupted, err != nil && result.Sent && p.wentDown(ctx, req.ID):
		const notice = "the command was ended by another process, which cancelled it or stopped its sandbox."
		return sandbox.Outcome{KilledBy: dockerexec.Abort, Notice: notice}, nil
	case err != nil || result.KilledBy == "" || !result.Sent:
	case req.KillOnCancel && result.Dead:
		result.Notice = sandbox.KilledNotice(sandbox.Occasion(result.KilledBy))
	default:
		failure := p.stop(ctx, req.ID)
		if errors.Is(failure, sandbox.ErrNotFound) {
			failure = nil
		}
		result.Notice = sandbox.StoppedNotice(req.ID, sandbox.Occasion(result.KilledBy), failure)
	}
	return result.Outcome, err
}

// CopyOut implements sandbox.Provider. It works even where Exec refuses, so
// that a broken firewall costs no files.
func (p *Provider) CopyOut(ctx context.Context, id, path string, w io.Writer) error {
	_, box, err := p.open(ctx, id)
	if err != nil {
		return err
	}
	return box.CopyOut(ctx, path, w)
}

// Interrupt implements sandbox.Provider. The sandbox itself knows its execs,
// so this reaches those of other machines.
func (p *Provider) Interrupt(ctx context.Context, id string) (sandbox.Interrupted, error) {
	r, err := p.get(ctx, id)
	if err != nil || !r.usable() {
		return sandbox.Interrupted{}, err
	}
	box, err := p.box(ctx, r)
	if err != nil {
		return sandbox.Interrupted{}, err
	}
	found, _, err := box.Interrupt(ctx)
	switch {
	case err != nil && p.wentDown(ctx, id):
		err = nil
	case found > 0:
		err = p.stop(ctx, id)
	}
	return sandbox.Interrupted{Execs: found}, err
}

// Stop implements sandbox.Stopper.
func (p *Provider) Stop(ctx context.Context, id string) error { return p.stop(ctx, id) }

// Start implements sandbox.Stopper.
func (p *Provider) Start(ctx context.Context, req sandbox.StartRequest) ([]string, error) {
	_, err := p.openOffline(ctx, req.ID)
	return nil, err
}
