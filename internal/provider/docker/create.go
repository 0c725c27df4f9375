package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/host/netconfig"
	"github.com/sandbox/sandbox/internal/image"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/source"
	"github.com/sandbox/sandbox/internal/stack"
)

// A creation is one sandbox on its way from a source to a running box.
type creation struct {
	*Provider
	sandbox.Created
	req sandbox.CreateRequest
	net netconfig.Config
	// guard is for this work's clone and install. The request's stays with the box.
	guard sandbox.Guard

	repo, origin, commit string // the repository's name, where it is from, and its HEAD
	asOf                 string // the request's, as a time
	plan                 stack.Plan
	expires              time.Time
	services             []wantedService
	started              []string // the services' containers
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
		return sandbox.Created{}, errors.Join(p.engine.WhyUnavailable(ctx, err), p.engine.Teardown(ctx, c.ID).Err())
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
	if err != nil {
		return nil, src, err
	}
	c.repo, c.origin = src.Name(), src.String()
	if !src.IsFolder() {
		_, err = source.NewCloner(c.cloneRequest(src, ""))
	}
	if err == nil {
		_, err = c.sidecar(req.Secrets)
	}
	return c, src, err
}

func (p *Provider) newCreation(id string, req sandbox.CreateRequest) (c *creation, err error) {
	req.Runtime = cmp.Or(req.Runtime, p.engine.Runtime)
	if req.Runtime != "" && len(req.Services) > 0 {
		return nil, errServiceRuntime
	}
	c = &creation{Provider: p, req: req, guard: req.Guard, asOf: req.AsOf, Created: sandbox.Created{ID: id, VolumeName: container.VolumeName(id)}}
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
		func() error {
			if err := c.dateFolder(ctx, folder); err != nil {
				return err
			}
			return c.ensureImage(ctx, folder)
		},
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
	checkout, link, err := c.clone(ctx, src)
	if err != nil {
		return err
	}
	if err := c.fromCheckout(ctx, checkout, c.ensureImage); err != nil {
		return err
	}
	return link.Close(ctx)
}

// date settles an AsOf that stands for the commit.
func (c *creation) date(ctx context.Context, of func(context.Context) (time.Time, error)) error {
	if c.req.AsOf != sandbox.AsOfCommit {
		return nil
	}
	at, err := of(ctx)
	c.asOf = at.Format(time.RFC3339)
	c.Notes = append(c.Notes, "unlocked dependencies are resolved as of "+c.asOf)
	return err
}

func (c *creation) dateFolder(ctx context.Context, folder *source.Folder) error {
	return c.date(ctx, func(ctx context.Context) (time.Time, error) {
		git, err := c.images.Git(ctx, c.ID, c.req.Progress)
		if err != nil {
			return time.Time{}, err
		}
		return folder.Date(ctx, c.engine, c.ID, git.Ref)
	})
}

func (c *creation) fromCheckout(ctx context.Context, checkout *source.Checkout, ensure func(context.Context, stack.Tree) error) error {
	c.commit = checkout.Commit()
	c.Notes = append(c.Notes, checkout.Notes()...)
	err := c.date(ctx, checkout.Date)
	if err == nil {
		err = ensure(ctx, checkout)
	}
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

// clone leaves the link to be closed after the checkout, or by a teardown.
func (c *creation) clone(ctx context.Context, src source.Source) (checkout *source.Checkout, link netconfig.Link, err error) {
	var git image.Image
	err = together(
		func() error { return c.createVolume(ctx) },
		func() (err error) {
			git, err = c.images.Git(ctx, c.ID, c.req.Progress)
			return err
		},
	)
	if err == nil {
		link, err = c.connectClone(ctx, src)
	}
	if err != nil {
		return nil, link, err
	}
	c.addRemarks(git)
	c.Notes = append(c.Notes, c.net.Notes()...)
	c.req.Progress.Phase("Cloning")
	req := c.cloneRequest(src, git.Ref)
	req.Link = link
	if checkout, err = source.Clone(ctx, c.engine, req); err != nil {
		_, err = link.Contacts(ctx, err)
	}
	return checkout, link, err
}

func (c *creation) cloneRequest(src source.Source, image string) source.CloneRequest {
	return source.CloneRequest{
		Env: c.engine.Env, ID: c.ID, Image: image, Volume: c.VolumeName, Source: src, Ref: c.req.Ref, Depth: c.req.Depth, SSHKey: c.req.SSHKey,
		Net: c.net, Timeout: c.timeouts.Clone, ReadTimeout: c.timeouts.Read, Progress: c.req.Progress,
	}
}

func (c *creation) imageRequest(tree stack.Tree) image.Request {
	settings := c.req.Settings
	settings.Guard, settings.AsOf = c.guard, c.asOf
	return image.Request{
		ID: c.ID, Repo: c.repo, Identity: c.origin, Commit: c.commit, Tree: tree,
		Settings: settings, Rebuild: c.req.Rebuild, Net: c.net, Progress: c.req.Progress,
		Connect: c.connect,
	}
}

func (c *creation) ensureImage(ctx context.Context, tree stack.Tree) error {
	_, err := c.ensure(ctx, c.imageRequest(tree))
	return err
}

func (c *creation) ensure(ctx context.Context, req image.Request) (image.Built, error) {
	c.req.Progress.Phase("Planning")
	built, err := c.images.Ensure(ctx, req)
	if err != nil {
		return built, err
	}
	c.Image, c.plan, c.Hit = built.Ref, built.Plan, built.Hit
	c.addRemarks(built.Image)
	if built.Hit {
		c.req.Progress.Phase("Cache hit: " + built.Ref)
		return built, nil
	}
	c.req.Progress.Phase("Cache miss: built " + built.Ref)
	return built, nil
}

func (c *creation) addRemarks(i image.Image) {
	c.Notes = append(c.Notes, i.Notes...)
	for _, warning := range i.Warnings {
		if !slices.Contains(c.Warnings, warning) { // a clone and its box may take the same fallback
			c.Warnings = append(c.Warnings, warning)
		}
	}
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

// finish runs the last step of a creation, and checks that nothing took the
// sandbox away from under it.
func (c *creation) finish(ctx context.Context, step func() error) error {
	err := together(step, func() error {
		// Docker silently makes a missing volume again, without the labels that it had.
		volumes, err := c.engine.Volumes(ctx, c.ID)
		if err == nil && !slices.ContainsFunc(volumes, func(v container.Object) bool { return v.IsSource() && v.Settings != "" }) {
			return sandbox.WithHint(errors.New("the sandbox's volume was removed while it was being made"),
				"try again; `sandbox prune --older-than 1h` spares new sandboxes")
		}
		return err
	})
	if err != nil && ctx.Err() == nil && !c.expires.IsZero() && time.Now().After(c.expires) {
		return sandbox.WithHint(fmt.Errorf("the sandbox expired before it was ready: %w", err), "give it a longer --ttl")
	}
	return err
}
