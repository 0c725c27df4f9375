package daytona

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/provider/provision"
	"github.com/sandbox/sandbox/internal/provider/remote"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/shell"
)

const (
	// clonerMinutes has the service delete a cloner that a killed create left.
	clonerMinutes = 120
	// lateRecord is how long a create that got no answer is looked for.
	lateRecord = 5 * time.Second
)

func clonerName(id string) string { return id + "-clone" }

// Create implements provision.Provider.
func (p *Provider) Create(ctx context.Context, plan provision.Plan) (sandbox.Created, error) {
	spec, err := newSpec(plan)
	if err != nil {
		return sandbox.Created{}, err
	}
	plan.Net = plan.Net.TrustOnly()
	src, err := provision.Open(ctx, plan)
	if err != nil {
		return sandbox.Created{}, err
	}
	defer src.Close()
	spec.Name = sandbox.NewID(sandbox.Daytona)
	created, err := p.create(ctx, spec, src, plan)
	if err != nil {
		return sandbox.Created{}, errors.Join(err, p.abandon(ctx, spec.Name, err))
	}
	return created, nil
}

func (p *Provider) create(
	ctx context.Context, s spec, src *provision.Seed, plan provision.Plan,
) (created sandbox.Created, err error) {
	id, write := s.Name, src.WriteTar
	if !plan.Source.IsFolder() {
		cloner, err := p.clone(ctx, id, src, plan)
		if err != nil {
			return created, err
		}
		write = func(ctx context.Context, w io.Writer) error {
			plan.Progress.Phase("Copying the files")
			return cmp.Or(cloner.CopyOut(ctx, ".", w), p.destroy(ctx, clonerName(id)).Err())
		}
	}

	plan.Progress.Phase("Starting the sandbox")
	s.Labels = map[string]string{
		container.LabelID: id, container.LabelName: plan.Name, labelNetwork: plan.Policy.String(),
		container.LabelSource: plan.Source.String(), container.LabelCommit: src.Commit,
	}
	r, box, err := p.launch(ctx, s)
	tested := false
	if err == nil && s.NetworkBlockAll {
		tested, err = p.checkOffline(ctx, r, box)
	}
	if err == nil && plan.Install { // before the source is there
		if err = box.Install(ctx, src); err == nil && plan.Setup == "" {
			tested, err = p.cut(ctx, id)
		}
	}
	if err == nil {
		err = box.Unpack(ctx, write)
	}
	if err != nil {
		return created, err
	}

	var setup func(context.Context) error
	if plan.Setup != "" {
		setup = func(ctx context.Context) error {
			script := provision.Script{Text: "exec sh -c " + shell.Quote(plan.Setup), Log: &text.Log{OnLine: plan.Progress.Line}}
			if _, err := provision.Shell(box.Script).Run(ctx, script); err != nil {
				return fmt.Errorf("--setup failed: %w", err)
			}
			tested, err = p.cut(ctx, id)
			return err
		}
	}
	created, err = src.Finish(ctx, id, box.Script, setup)
	created.ContainerID, created.Image = r.ID, cmp.Or(plan.Image, r.Snapshot)
	if !tested {
		created.Warnings = append(created.Warnings,
			"Daytona reports egress as blocked, but the image has no curl, bash or nc to confirm it with")
	}
	return created, err
}

// clone fetches a URL in a sandbox of its own. So the real sandbox can be offline
// from birth, which is all that some tiers allow, and never sees the credential.
func (p *Provider) clone(ctx context.Context, id string, src *provision.Seed, plan provision.Plan) (remote.Box, error) {
	plan.Progress.Phase("Starting a sandbox for the clone")
	s := spec{Name: clonerName(id), AutoStopInterval: idleMinutes, TTLMinutes: clonerMinutes}
	if plan.Install { // it idles through that, and goes when it stops
		s.AutoStopInterval += int(sandbox.DefaultExecTimeout.Minutes())
	}
	s.Labels = map[string]string{container.LabelID: id, container.LabelSource: plan.Source.String()}
	_, box, err := p.launch(ctx, s)
	if err == nil {
		err = src.Clone(ctx, box.Script)
	}
	return box, err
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
	s.Target = p.target
	maps.Copy(s.Labels, p.labels())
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
			"Daytona's lower tiers cannot do that; leave out --setup and --install-net open, "+
				"and use an image that has the dependencies")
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
		found = !errors.Is(err, sandbox.ErrNotFound)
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
