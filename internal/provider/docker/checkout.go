package docker

import (
	"cmp"
	"context"
	"slices"

	"github.com/sandbox/sandbox/internal/source"
)

// takesAsItIs reports whether the source is a folder that needs no git to become the box's files.
func (c *creation) takesAsItIs(folder *source.Folder) bool {
	return folder != nil && c.plan.Clone.Ref == "" && len(c.plan.Clone.Patch) == 0
}

// withCheckout fills a new volume from the folder, or if that is nil from the URL. Use
// must close the checkout. After a failure, the caller tears down.
func (c *creation) withCheckout(ctx context.Context, folder *source.Folder, use func(*source.Checkout) error) error {
	req := c.plan.Clone
	req.Folder, req.Disk = folder, c.settings.Limits.Disk
	req.ID, req.Volume, req.ReadTimeout = c.id, c.made.VolumeName, c.provider.timeouts.Read
	err := together(
		func() error { return c.createVolume(ctx, c.plan.Settings) },
		func() (err error) {
			req.Image, err = c.gitImage(ctx)
			return err
		},
	)
	phase := "Copying the folder"
	if err == nil && folder == nil {
		phase, c.made.Notes = "Cloning", append(c.made.Notes, c.plan.Net.Notes()...)
		req.Link, err = c.connectClone(ctx, c.plan.Source)
	}
	if err != nil {
		return err
	}
	if req.Base != "" {
		phase = "Finding the base"
	}
	c.plan.Progress.Phase(phase)
	checkout, err := source.Clone(ctx, c.engine, req)
	if err != nil {
		_, err = req.Link.Contacts(ctx, err)
		return err
	}
	c.commit, c.made.Notes = cmp.Or(checkout.Commit(), c.commit), slices.Concat(c.made.Notes, checkout.Notes())
	if err := use(checkout); err != nil {
		return err
	}
	return req.Link.Close(ctx)
}
