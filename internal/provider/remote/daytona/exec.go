package daytona

import (
	"context"
	"errors"
	"io"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/host/inflight"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// startOffline is start and checkOffline, for a sandbox that is about to run a user's command.
func (p *Provider) startOffline(ctx context.Context, id string) (m machine, tested bool, err error) {
	for range 2 {
		if m, err = p.start(ctx, id, startTimeout); err != nil {
			break
		}
		if tested, err = p.checkOffline(ctx, m); err == nil || !p.wentDown(ctx, id) {
			break
		}
	}
	return m, tested, err
}

// wentDown reports whether a sandbox that failed us was being stopped or deleted.
func (p *Provider) wentDown(ctx context.Context, id string) bool {
	r, err := p.get(ctx, id)
	return errors.Is(err, sandbox.ErrNotFound) || (err == nil && !r.usable() && !r.failed())
}

// Exec implements sandbox.Provider.
func (p *Provider) Exec(ctx context.Context, req sandbox.ExecRequest) (sandbox.Outcome, error) {
	m, _, err := p.startOffline(ctx, req.ID)
	if ctx.Err() != nil {
		return sandbox.Outcome{KilledBy: dockerexec.Abort}, nil
	}
	if err != nil {
		return sandbox.Outcome{}, err
	}
	result, err := m.box.Exec(ctx, req)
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
		failure := p.Stop(ctx, req.ID)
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
	m, err := p.start(ctx, id, startTimeout)
	if err != nil {
		return err
	}
	return m.box.CopyOut(ctx, path, w)
}

// Interrupt implements sandbox.Provider. The sandbox itself knows its execs,
// so this reaches those of other machines.
func (p *Provider) Interrupt(ctx context.Context, id string) (sandbox.Interrupted, error) {
	r, err := p.get(ctx, id)
	if err != nil || !r.usable() {
		return sandbox.Interrupted{}, err
	}
	m, err := p.reach(ctx, r)
	if err != nil {
		return sandbox.Interrupted{}, err
	}
	found, _, err := m.box.Interrupt(ctx)
	switch {
	case err != nil && p.wentDown(ctx, id):
		err = nil
	case found > 0:
		err = p.Stop(ctx, id)
	}
	return sandbox.Interrupted{Execs: found}, err
}

// Start implements sandbox.Stopper.
func (p *Provider) Start(ctx context.Context, req sandbox.StartRequest) ([]string, error) {
	_, _, err := p.startOffline(ctx, req.ID)
	return nil, err
}
