package daytona

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/provider/provision"
	"github.com/sandbox/sandbox/internal/provider/remote"
	"github.com/sandbox/sandbox/internal/sandbox"
)

const (
	// clonerMinutes has the service delete a cloner that a killed create left.
	clonerMinutes = 120
	// lateRecord is how long a create that got no answer is looked for.
	lateRecord = 5 * time.Second
)

func clonerName(id string) string { return id + "-clone" }

// Create implements sandbox.Provider.
func (p *Provider) Create(ctx context.Context, req sandbox.CreateRequest) (sandbox.Created, error) {
	spec, err := newSpec(req)
	if err != nil {
		return sandbox.Created{}, err
	}
	src, err := provision.Open(ctx, p.env, sandbox.Daytona, req)
	if err != nil {
		return sandbox.Created{}, err
	}
	defer src.Close()
	id := sandbox.NewID(sandbox.Daytona)
	created, err := p.create(ctx, id, spec, src, req)
	if err != nil {
		return sandbox.Created{}, errors.Join(err, p.abandon(ctx, id, err))
	}
	return created, nil
}

func (p *Provider) create(ctx context.Context, id string, s spec, src *provision.Seed, req sandbox.CreateRequest) (created sandbox.Created, err error) {
	write := src.WriteTar
	if !src.IsFolder() {
		if write, err = p.clone(ctx, id, src, req.Progress); err != nil {
			return created, err
		}
	}

	req.Progress.Phase("Starting the sandbox")
	s.Name, s.Labels = id, p.labels()
	s.Labels[container.LabelID], s.Labels[container.LabelName], s.Labels[labelNetwork] = id, req.Name, req.Policy.String()
	s.Labels[container.LabelSource], s.Labels[container.LabelCommit] = src.String(), src.Commit
	r, box, err := p.launch(ctx, s)
	tested := false
	if err == nil && s.NetworkBlockAll {
		tested, err = p.checkOffline(ctx, r, box)
	}
	if err != nil {
		return created, err
	}

	req.Progress.Phase("Copying the files")
	if err := box.Unpack(ctx, write); err != nil {
		return created, err
	}
	if !src.IsFolder() {
		if err := p.destroy(ctx, clonerName(id)).Err(); err != nil {
			return created, err
		}
	}
	if !s.NetworkBlockAll {
		req.Progress.Phase("Running --setup")
		if err := box.Setup(ctx, req.Setup, req.Progress); err != nil {
			return created, err
		}
		if tested, err = p.cut(ctx, id); err != nil {
			return created, err
		}
	}

	created, err = box.Finish(ctx, src, req.Builder)
	created.ContainerID, created.Image = r.ID, cmp.Or(req.Image, r.Snapshot)
	if !tested {
		created.Warnings = append(created.Warnings, "Daytona reports egress as blocked, but the image has no curl, bash or nc to confirm it with")
	}
	return created, err
}

// clone fetches a URL in a sandbox of its own, and returns a reader of the
// checkout. So the real sandbox can be offline from birth, which is all that
// some tiers allow, and never sees the credential.
func (p *Provider) clone(ctx context.Context, id string, src *provision.Seed, progress sandbox.Progress) (func(context.Context, io.Writer) error, error) {
	progress.Phase("Cloning")
	s := spec{Name: clonerName(id), Labels: p.labels(), AutoDeleteInterval: 0, TTLMinutes: clonerMinutes}
	s.Labels[container.LabelID], s.Labels[container.LabelSource] = id, src.String()
	_, box, err := p.launch(ctx, s)
	if err == nil {
		err = src.Clone(ctx, box.Script)
	}
	return func(ctx context.Context, w io.Writer) error { return box.CopyOut(ctx, ".", w) }, err
}

// unanswered is a create that the service may still be carrying out.
type unanswered struct {
	error
	name string
}

func (e unanswered) Unwrap() error { return e.error }

// launch makes a sandbox, and returns it started and with an empty repository.
func (p *Provider) launch(ctx context.Context, s spec) (r record, box remote.Box, err error) {
	ctx, cancel := remote.Within(ctx, createTimeout, "creating the sandbox")
	defer cancel()
	s.Target, s.AutoStopInterval = p.target, idleMinutes
	if err = p.call(ctx, http.MethodPost, "/sandbox", s, nil); err != nil {
		if remote.Status(err)/100 != 4 {
			err = unanswered{err, s.Name}
		}
		return r, box, err
	}
	if r, err = p.start(ctx, s.Name); err != nil {
		return r, box, err
	}
	if box, err = p.box(ctx, r); err != nil {
		return r, box, err
	}
	return r, box, box.Init(ctx)
}

// cut takes a sandbox offline. The restart ends what the set-up left running,
// and every connection that it had open.
func (p *Provider) cut(ctx context.Context, id string) (tested bool, err error) {
	settings := map[string]bool{"networkBlockAll": true}
	if err := p.call(ctx, http.MethodPost, route(id)+"/network-settings", settings, nil); err != nil {
		return false, sandbox.WithHint(fmt.Errorf("cutting the network: %w", err),
			"Daytona's lower tiers cannot do that; use --net offline, with an image that has the dependencies")
	}
	if err := p.stop(ctx, id); err != nil {
		return false, err
	}
	r, box, err := p.open(ctx, id)
	if err != nil {
		return false, err
	}
	return p.checkOffline(ctx, r, box)
}

// abandon removes what a failed create made, and reports what may be left.
func (p *Provider) abandon(ctx context.Context, id string, cause error) error {
	ctx = context.WithoutCancel(ctx)
	var late unanswered
	found := !errors.As(cause, &late)
	for deadline := time.Now().Add(lateRecord); !found && time.Now().Before(deadline); time.Sleep(lateRecord / 20) {
		_, err := p.get(ctx, late.name)
		found = !errors.Is(err, errGone)
	}
	t := p.destroy(ctx, id, clonerName(id))
	switch status := remote.Status(cause); {
	case len(t.RemainingContainers) > 0:
		return t.Err()
	case status == http.StatusUnauthorized: // nothing was made, and nothing can be looked up
		return nil
	case !found || t.Err() != nil:
		return fmt.Errorf("the sandbox may exist all the same; `sandbox destroy %s` removes it", id)
	}
	return nil
}
