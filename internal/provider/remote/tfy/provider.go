package tfy

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sandbox/sandbox/internal/provider/provision"
	"github.com/sandbox/sandbox/internal/provider/remote"
	"github.com/sandbox/sandbox/internal/sandbox"
)

const noIsolation = "TFY has no jail and no network policy: a command can reach whatever the server can"

// Create implements provision.Provider.
func (p *Provider) Create(ctx context.Context, plan provision.Plan) (sandbox.Created, error) {
	if err := plan.Admit(sandbox.TFY); err != nil {
		return sandbox.Created{}, err
	}
	if !plan.Unconfined {
		return sandbox.Created{}, sandbox.WithHint(errors.New(noIsolation), "pass --unconfined to accept that")
	}
	plan.Net = plan.Net.TrustOnly()
	src, err := provision.Open(ctx, plan)
	if err != nil {
		return sandbox.Created{}, err
	}
	defer src.Close()
	box := p.box(sandbox.NewID(sandbox.TFY))
	created, err := fill(ctx, box, src, plan)
	if err != nil {
		if t, _ := p.Destroy(ctx, sandbox.DestroyRequest{ID: box.ID}); t.Err() != nil && t.RemovedVolumes == nil {
			err = errors.Join(err, fmt.Errorf("files may be left on the server; `sandbox destroy %s` removes them", box.ID))
		}
		return sandbox.Created{}, err
	}
	created.ContainerID = p.serviceID(box.ID)
	created.Warnings = append(created.Warnings, noIsolation)
	if !remote.Private(p.server) {
		created.Warnings = append(created.Warnings,
			"CA_SANDBOX_TFY_URL is plain http: files, commands and --env values travel unencrypted")
	}
	return created, nil
}

func fill(ctx context.Context, box remote.Box, src *provision.Seed, plan provision.Plan) (sandbox.Created, error) {
	err := box.Init(ctx)
	if err == nil && plan.Source.IsFolder() {
		err = box.Unpack(ctx, src.WriteTar)
	} else if err == nil {
		err = src.Clone(ctx, box.Script)
	}
	if err == nil && plan.Install {
		err = box.Install(ctx, src)
	}
	if err != nil {
		return sandbox.Created{}, err
	}
	return src.Finish(ctx, box.ID, box.Script, nil)
}

// Exec implements sandbox.Provider.
func (p *Provider) Exec(ctx context.Context, req sandbox.ExecRequest) (sandbox.Outcome, error) {
	result, err := p.box(req.ID).Exec(ctx, req)
	if result.Sent && result.KilledBy != "" {
		did := "could not confirm that its processes were killed"
		if result.Dead {
			did = "killed the processes that could be traced to it"
		}
		result.Notice = fmt.Sprintf("aborted the request after %s and %s; TFY cannot stop a sandbox, "+
			"so the remote command may still be running.", sandbox.Occasion(result.KilledBy), did)
	}
	return result.Outcome, err
}

// CopyOut implements sandbox.Provider.
func (p *Provider) CopyOut(ctx context.Context, id, path string, w io.Writer) error {
	return p.box(id).CopyOut(ctx, path, w)
}

// Interrupt implements sandbox.Provider.
func (p *Provider) Interrupt(ctx context.Context, id string) (sandbox.Interrupted, error) {
	found, left, err := p.box(id).Interrupt(ctx)
	if err == nil && left > 0 {
		err = fmt.Errorf("%d of %d commands could not be killed, and TFY cannot stop a sandbox", left, found)
	}
	return sandbox.Interrupted{Execs: found, Notes: []string{
		"TFY cannot stop a sandbox: a process that could not be traced to a cancelled command may still be running",
	}}, err
}

// Destroy implements sandbox.Provider, as far as a command can.
func (p *Provider) Destroy(ctx context.Context, req sandbox.DestroyRequest) (t sandbox.Teardown, _ error) {
	if req.KeepVolume {
		return t, sandbox.Unsupported(sandbox.TFY, "--keep-volume")
	}
	switch survivors, err := p.box(req.ID).Ask(context.WithoutCancel(ctx), "op_erase"); {
	case errors.Is(err, sandbox.ErrNotFound):
	case err != nil:
		t.Failures = []sandbox.Failure{remote.Failure(sandbox.RemoveVolume, req.ID, err)}
	default:
		t.RemovedVolumes = []string{req.ID}
		t.Notes = []string{fmt.Sprintf("TFY has no delete: the sandbox's folder is gone, but %s stays on the server, "+
			"with any file written outside that folder and any process that could not be traced", p.serviceID(req.ID))}
		if survivors != "0" {
			unconfirmed := errors.New("could not confirm that its processes were killed")
			t.Failures = []sandbox.Failure{remote.Failure(sandbox.RemoveContainer, p.serviceID(req.ID), unconfirmed)}
		}
	}
	return t, nil
}
