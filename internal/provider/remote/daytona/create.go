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
	m, err := p.launch(ctx, s)
	box, tested := m.box, false
	if err == nil && s.NetworkBlockAll {
		tested, err = p.checkOffline(ctx, m)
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
	created.ContainerID, created.Image = m.ID, cmp.Or(plan.Image, m.Snapshot)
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
	m, err := p.launch(ctx, s)
	if err == nil {
		err = src.Clone(ctx, m.box.Script)
	}
	return m.box, err
}

// launch makes a sandbox, and returns it started and with an empty repository.
func (p *Provider) launch(ctx context.Context, s spec) (m machine, err error) {
	s.Target = p.target
	maps.Copy(s.Labels, p.labels())
	if err = p.call(ctx, http.MethodPost, "/sandbox", s, nil); err == nil {
		m, err = p.start(ctx, s.Name, createTimeout)
	} else if remote.Status(err)/100 != 4 && !p.appears(context.WithoutCancel(ctx), s.Name) {
		err = errors.Join(err, mayExist(s.Labels[container.LabelID]))
	}
	if err != nil {
		return m, err
	}
	return m, m.box.Init(ctx)
}

// appears waits for the record of a create that the service may still be carrying out, so that it can be removed.
func (p *Provider) appears(ctx context.Context, name string) bool {
	for deadline := time.Now().Add(lateRecord); time.Now().Before(deadline); time.Sleep(lateRecord / 20) {
		if _, err := p.get(ctx, name); !errors.Is(err, sandbox.ErrNotFound) {
			return true
		}
	}
	return false
}

func mayExist(id string) error {
	return fmt.Errorf("the sandbox may exist all the same; `sandbox destroy %s` removes it", id)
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
	if err := p.Stop(ctx, id); err != nil {
		return false, err
	}
	_, tested, err = p.startOffline(ctx, id)
	return tested, err
}

// abandon removes what a failed create made, and reports what may be left.
func (p *Provider) abandon(ctx context.Context, id string, cause error) error {
	switch t := p.destroy(ctx, id, clonerName(id)); {
	case len(t.RemainingContainers) > 0:
		return t.Err()
	case t.Err() != nil && remote.Status(cause) != http.StatusUnauthorized: // a refused key has made nothing
		return mayExist(id)
	}
	return nil
}
