package docker

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/image"
	"github.com/sandbox/sandbox/internal/provider/provision/changes"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/source"
	"github.com/sandbox/sandbox/internal/stack"
)

// revive gives a kept volume a new box, with the settings in its labels and the
// dependencies that it had. A failure never costs the volume.
func (p *Provider) revive(ctx context.Context, req sandbox.StartRequest) (notes []string, err error) {
	volumes, err := p.engine.Volumes(ctx, req.ID)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(volumes, container.Object.IsSource)
	if i < 0 {
		return nil, sandbox.NotFound(req.ID)
	}
	kept := volumes[i]

	// Of two at once, the loser's cleanup would remove the winner's box.
	unlock, err := state.Lock(ctx, p.engine.Env, "revive-"+kept.Ref)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if _, err := p.wake(ctx, req.ID); !errors.Is(err, errNoBox) {
		return nil, err
	}

	c, err := p.newCreation(req.ID, sandbox.CreateRequest{Name: kept.Name, Settings: settingsOf(kept), CAFile: req.CAFile, Progress: req.Progress})
	if err != nil {
		return nil, err
	}
	c.comeFrom(kept.Source)
	if err := c.fromVolume(ctx); err != nil {
		return nil, errors.Join(err, p.engine.Sweep(ctx, container.Selection{ID: req.ID, KeepSource: true}).Err())
	}
	return slices.Concat(c.req.Warnings(), c.Warnings, c.Notes), nil
}

// comeFrom takes the source that a label names.
func (c *creation) comeFrom(origin string) {
	c.origin, c.repo = origin, source.NameOf(origin)
}

func (c *creation) fromVolume(ctx context.Context) error {
	git, err := c.images.Git(ctx, c.ID, c.req.Progress)
	if err != nil {
		return err
	}
	c.addRemarks(git)
	c.req.Progress.Phase("Reading the volume")
	checkout, err := source.OpenVolume(ctx, c.engine, c.ID, git.Ref, c.VolumeName)
	if err != nil {
		return err
	}
	if err := c.fromCheckout(ctx, checkout, c.ensureAnyImage); err != nil {
		return err
	}
	record := c.recordScript()
	log, err := c.script(ctx, alongside(changes.Save, c.linkScript())+record)
	if failed := (*scriptError)(nil); errors.As(err, &failed) {
		c.Warnings = append(c.Warnings, "the dependencies could not be copied into the box: "+failed.Error())
		return nil
	}
	if err != nil || !strings.Contains(log, image.NewDependencies) {
		return err
	}
	return c.build(ctx, true, record)
}

var errNewManifests = errors.New("its manifests are not known to have been installed, and may be a guest's")

// ensureAnyImage is ensureImage for files that the user must get back, whatever
// the guest did to their manifests. It takes nothing new to an installer: that is for a sync.
func (c *creation) ensureAnyImage(ctx context.Context, tree stack.Tree) error {
	req := c.imageRequest(tree)
	req.Approve = func(context.Context, stack.Plan) error { return errNewManifests }
	_, err := c.ensure(ctx, req)
	if errors.Is(err, errNewManifests) && !req.Settings.Guarded { // a sync is guarded, whatever the volume's label says
		req.Settings.Guarded = true
		_, err = c.ensure(ctx, req)
	}
	if err == nil || ctx.Err() != nil || c.req.Builder == sandbox.BuilderNone {
		return err
	}
	c.req.Progress.Fail()
	c.Warnings = append(c.Warnings, "the box has its files but no new dependencies: "+err.Error()+
		"\n`sandbox sync "+c.ID+"` shows the manifests, and installs them if you agree")
	req.Settings.Builder, req.KeepEnv = sandbox.BuilderNone, true
	if _, err = c.ensure(ctx, req); err != nil && ctx.Err() == nil { // the variables are the guest's to spoil too
		req.KeepEnv = false
		_, err = c.ensure(ctx, req)
	}
	return err
}
