package docker

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/egress"
	"github.com/sandbox/sandbox/internal/image"
	"github.com/sandbox/sandbox/internal/netconfig"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/source"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/mounts"
)

// A creation is one sandbox on its way from a source to a running box.
type creation struct {
	*Provider
	sandbox.Created
	req sandbox.CreateRequest
	net netconfig.Config

	repo, origin, commit string // the repository's name, where it is from, and its HEAD
	plan                 stack.Plan
	expires              time.Time
}

// Create implements sandbox.Provider.
func (p *Provider) Create(ctx context.Context, req sandbox.CreateRequest) (sandbox.Created, error) {
	c, src, err := p.begin(req)
	if err != nil {
		return sandbox.Created{}, err
	}
	folder, err := c.open(ctx, src)
	if err != nil {
		return sandbox.Created{}, err
	}
	if folder != nil {
		defer folder.Close()
		err = c.fromFolder(ctx, folder)
	} else {
		err = c.fromURL(ctx, src)
	}
	if err == nil {
		err = c.finish(ctx, func() error { return c.prepare(ctx, folder) })
	}
	if err != nil {
		return sandbox.Created{}, errors.Join(p.explain(ctx, err), p.engine.Teardown(ctx, c.ID).Err())
	}
	return c.Created, nil
}

// begin checks what it can of a request without calling docker.
func (p *Provider) begin(req sandbox.CreateRequest) (*creation, source.Source, error) {
	src, err := source.Parse(req.Source)
	switch {
	case err != nil:
		return nil, src, err
	case req.Snapshot != "":
		return nil, src, sandbox.Usagef("--snapshot is for the daytona provider; use --image")
	case req.Unconfined:
		return nil, src, sandbox.Usagef("--unconfined is for providers with no isolation; a docker box is always confined")
	case src.IsFolder() && (req.Ref != "" || req.Depth != nil || req.SSHKey != ""):
		return nil, src, sandbox.Usagef("--ref, --depth and --ssh-key are for a URL; a folder is taken as it is")
	}
	c, err := p.newCreation(sandbox.NewID(sandbox.Docker), req)
	c.repo, c.origin = src.Name(), src.String()
	if err == nil && !src.IsFolder() {
		_, err = source.NewCloner(c.cloneRequest(src, ""))
	}
	return c, src, err
}

func (p *Provider) newCreation(id string, req sandbox.CreateRequest) (c *creation, err error) {
	c = &creation{Provider: p, req: req, Created: sandbox.Created{ID: id, VolumeName: container.VolumeName(id)}}
	c.net, err = netconfig.FromEnv(c.engine.Env, req.CAFile)
	return c, err
}

// open checks Docker. Meanwhile it removes expired sandboxes, and reads the
// source if it is a folder.
func (c *creation) open(ctx context.Context, src source.Source) (folder *source.Folder, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var wg sync.WaitGroup
	if src.IsFolder() {
		c.req.Progress.Phase("Reading the folder")
		wg.Go(func() { folder, err = source.OpenFolder(ctx, c.engine.Env, src) })
	}
	var expired sandbox.Teardown
	wg.Go(func() { expired = c.RemoveExpired(ctx) })
	_, unavailable := c.engine.Docker.Detect(ctx)
	if unavailable != nil {
		cancel(unavailable)
	}
	wg.Wait()
	if left := expired.Err(); left != nil {
		c.Warnings = append(c.Warnings, "could not remove the sandboxes that have expired: "+left.Error())
	}
	if unavailable == nil {
		return folder, err
	}
	if folder != nil {
		_ = folder.Close()
	}
	return nil, unavailable
}

func (c *creation) fromFolder(ctx context.Context, folder *source.Folder) error {
	c.commit = folder.Commit()
	c.Notes = append(c.Notes, folder.Notes()...)
	err := together(
		func() error { return c.createVolume(ctx) },
		func() error { return c.ensureImage(ctx, folder) },
	)
	if err == nil {
		err = c.createBox(ctx)
	}
	if err != nil {
		return err
	}
	return c.start(ctx)
}

func (c *creation) fromURL(ctx context.Context, src source.Source) error {
	checkout, err := c.clone(ctx, src)
	if err != nil {
		return err
	}
	return c.fromCheckout(ctx, checkout, c.ensureImage)
}

func (c *creation) fromCheckout(ctx context.Context, checkout *source.Checkout, ensure func(context.Context, stack.Tree) error) error {
	c.commit = checkout.Commit()
	c.Notes = append(c.Notes, checkout.Notes()...)
	err := ensure(ctx, checkout)
	return together(
		func() error {
			if err != nil {
				return err
			}
			if err := c.createBox(ctx); err != nil {
				return err
			}
			return c.start(ctx)
		},
		func() error { return checkout.Close(ctx) },
	)
}

func (c *creation) clone(ctx context.Context, src source.Source) (*source.Checkout, error) {
	var git image.Image
	err := together(
		func() error { return c.createVolume(ctx) },
		func() (err error) {
			git, err = c.images.Git(ctx, c.ID, c.req.Progress)
			return err
		},
	)
	if err != nil {
		return nil, err
	}
	c.addRemarks(git)
	c.Notes = append(c.Notes, c.net.Notes()...)
	c.req.Progress.Phase("Cloning")
	return source.Clone(ctx, c.engine, c.cloneRequest(src, git.Ref))
}

func (c *creation) cloneRequest(src source.Source, image string) source.CloneRequest {
	return source.CloneRequest{
		Env: c.engine.Env, ID: c.ID, Image: image, Volume: c.VolumeName, Source: src, Ref: c.req.Ref, Depth: c.req.Depth, SSHKey: c.req.SSHKey,
		Net: c.net, Timeout: c.timeouts.Clone, ReadTimeout: c.timeouts.Read, Progress: c.req.Progress,
	}
}

func (c *creation) imageRequest(tree stack.Tree) image.Request {
	return image.Request{
		ID: c.ID, Repo: c.repo, Identity: c.origin, Commit: c.commit, Tree: tree,
		Settings: c.req.Settings, Rebuild: c.req.Rebuild, Net: c.net, Progress: c.req.Progress,
	}
}

func (c *creation) ensureImage(ctx context.Context, tree stack.Tree) error {
	c.req.Progress.Phase("Planning")
	built, err := c.images.Ensure(ctx, c.imageRequest(tree))
	if err != nil {
		return err
	}
	c.Image, c.plan = built.Ref, built.Plan
	c.addRemarks(built.Image)
	if built.Hit {
		c.req.Progress.Phase("Cache hit: " + built.Ref)
		return nil
	}
	c.req.Progress.Phase("Cache miss: built " + built.Ref)
	if len(built.Plan.Install) > 0 {
		c.Notes = append(c.Notes, c.net.Notes()...)
	}
	return nil
}

func (c *creation) addRemarks(i image.Image) {
	c.Notes = append(c.Notes, i.Notes...)
	for _, warning := range i.Warnings {
		if !slices.Contains(c.Warnings, warning) { // a clone and its box may take the same fallback
			c.Warnings = append(c.Warnings, warning)
		}
	}
}

// labels go on both the volume and the box, so that either can be listed alone.
func (c *creation) labels() []string {
	settings, _ := json.Marshal(c.req.Settings) // plain data
	return []string{
		container.LabelName + "=" + c.req.Name,
		container.LabelSource + "=" + c.origin,
		container.LabelCommit + "=" + c.commit,
		container.LabelSettings + "=" + string(settings),
	}
}

func (c *creation) createVolume(ctx context.Context) error {
	return c.engine.CreateVolume(ctx, c.ID, container.RoleBox, c.VolumeName, c.labels()...)
}

// spec describes a container that works on the repository.
func (c *creation) spec(role container.Role) container.Spec {
	return container.Spec{
		ID: c.ID, Role: role, Image: c.Image, Workdir: sandbox.RepoDir, Limits: c.req.Limits,
		Mounts: []mounts.Mount{mounts.Volume(c.VolumeName, sandbox.RepoDir)},
	}
}

func (c *creation) createBox(ctx context.Context) error {
	c.expires = container.ExpiryIn(c.req.TTL)
	return c.createBoxFrom(ctx, c.spec(container.RoleBox))
}

func (c *creation) createBoxFrom(ctx context.Context, spec container.Spec) error {
	spec.Labels, spec.Expires = c.labels(), c.expires
	if len(c.req.Allow) == 0 {
		spec.Env = append(spec.Env, c.plan.Offline...)
	} else {
		spec.Env = append(spec.Env, c.net.BoxEnv(c.req.Allow)...)
		if err := egress.Attach(ctx, c.engine, c.images, &spec, c.req.Allow, c.req.Progress); err != nil {
			return err
		}
	}
	box, err := c.engine.Create(ctx, spec)
	c.ContainerID, c.Warnings = box.ID, append(c.Warnings, box.Warnings...)
	return err
}

func (c *creation) start(ctx context.Context) error {
	c.req.Progress.Phase("Starting the box")
	if err := c.engine.Start(ctx, c.ContainerID); err != nil || len(c.req.Allow) == 0 {
		return err
	}
	return egress.Verify(ctx, c.engine, c.ContainerID)
}

// together runs two steps side by side, and returns the first one's error if it
// has one: when both fail, it is nearly always for one reason.
func together(first, second func() error) error {
	var wg sync.WaitGroup
	var secondErr error
	wg.Go(func() { secondErr = second() })
	err := first()
	wg.Wait()
	if err != nil {
		return err
	}
	return secondErr
}
