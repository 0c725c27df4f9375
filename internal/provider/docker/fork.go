package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/mounts"
)

// Fork implements sandbox.Forker. The original is paused while what it has of its own is copied.
func (p *Provider) Fork(ctx context.Context, req sandbox.ForkRequest) (sandbox.Created, error) {
	found, original, err := p.inspect(ctx, req.ID)
	switch {
	case err != nil:
		return sandbox.Created{}, err
	case found.box.Expired() && req.TTL == 0:
		return sandbox.Created{}, p.expiredError(req.ID, found.box.ExpiresAt())
	case original.VolumeAt(sandbox.RepoDir) == "":
		return sandbox.Created{}, fmt.Errorf("sandbox '%s' has no repository to fork", req.ID)
	}
	c, err := p.creationLike(found.box, sandbox.NewID(sandbox.Docker), "", req.Progress)
	if err != nil {
		return sandbox.Created{}, err
	}
	// The fork runs on the image's id, in case the name has moved on.
	c.name, c.made.Image, c.expires = req.Name, original.Image, cmp.Or(container.ExpiryIn(req.TTL), found.box.ExpiresAt())
	if c.plan.Resettable = true; !p.owns(c.settings.Owner) {
		c.settings.Owner = ""
	}
	if err := c.fork(ctx, found, original); err != nil {
		return sandbox.Created{}, errors.Join(err, p.engine.Teardown(ctx, c.id).Err())
	}
	c.made.Image, c.made.Warnings = original.Config.Image, slices.Concat(c.settings.Warnings(), c.made.Warnings)
	return c.made, nil
}

func (c *creation) fork(ctx context.Context, of parts, original container.Info) error {
	err := together(func() error { return c.createVolume(ctx, c.settings) }, func() error {
		shared, onOverlays := original.Shared()
		if !onOverlays {
			return nil
		}
		store, err := mounts.Locate(ctx, c.engine.Docker, shared[0])
		c.volumes = c.engine.Overlays(c.id, store, shared)
		return err
	})
	if err != nil {
		return err
	}
	if err := c.startProxy(ctx, of); err != nil {
		return err
	}
	data, err := c.copyServices(ctx, of.services)
	if err != nil {
		return err
	}
	if err := c.createBox(ctx, c.boxSpec(original.EnvWithoutProxies())); err != nil {
		return err
	}
	if err := c.copyFiles(ctx, of.box.Sandbox, volumeRoots(original, data)); err != nil {
		return err
	}
	return c.finish(ctx, func() error { return c.start(ctx) })
}

// copyFiles makes the original's files the fork's snapshot, and restores that.
func (c *creation) copyFiles(ctx context.Context, original string, from []volumeRoot) error {
	c.plan.Progress.Phase("Copying the files")
	box, err := c.engine.Inspect(ctx, c.made.ContainerID)
	if err != nil {
		return err
	}
	var data []string
	for _, s := range c.services {
		data = append(data, s.Mounts[0].Source)
	}
	to, unowned := volumeRoots(box, data), data
	if _, isOurs := box.Config.Labels[container.LabelOurImage]; !isOurs { // the TypeScript tool's have no mount points
		unowned = append(unowned, box.VolumeAt(sandbox.RepoDir), box.VolumeAt(sandbox.HomeDir))
	}
	if len(unowned) > 0 {
		if err := c.engine.GiveToGuest(ctx, c.id, box.Image, unowned...); err != nil {
			return err
		}
	}
	for _, root := range to { // what the original lacks stays as it is
		if !slices.ContainsFunc(from, func(r volumeRoot) bool { return r.Name == root.Name }) {
			from = append(from, root)
		}
	}
	return c.withSnapshotHelper(ctx, box, from, to, func(helper snapshotHelper) error {
		err := c.provider.whilePaused(ctx, original, func() error {
			_, err := helper.run(ctx)
			return err
		})
		if err != nil {
			return fmt.Errorf("copying the files: %w", err)
		}
		return c.engine.SealSnapshot(ctx, box.ID)
	})
}
