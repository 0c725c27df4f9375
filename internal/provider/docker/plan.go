package docker

import (
	"context"
	"errors"

	"github.com/sandbox/sandbox/internal/sandbox"
)

// Plan tells what Create would install, and installs nothing. A URL is cloned
// into a volume that is gone again afterwards.
func (p *Provider) Plan(ctx context.Context, req sandbox.CreateRequest) (d sandbox.InstallPlan, err error) {
	c, src, err := p.begin(req)
	if err != nil {
		return d, err
	}
	folder, err := c.open(ctx, src)
	if err != nil {
		return d, err
	}
	if folder != nil {
		defer folder.Close()
		c.commit = folder.Commit()
		if err := c.dateFolder(ctx, folder); err != nil {
			return d, errors.Join(err, p.engine.Teardown(ctx, c.ID).Err())
		}
		return p.images.Describe(ctx, c.imageRequest(folder))
	}
	defer func() { err = errors.Join(err, p.engine.Teardown(ctx, c.ID).Err()) }()
	checkout, _, err := c.clone(ctx, src)
	if err != nil {
		return d, err
	}
	c.commit = checkout.Commit()
	if err = c.date(ctx, checkout.Date); err == nil {
		d, err = p.images.Describe(ctx, c.imageRequest(checkout))
	}
	return d, errors.Join(err, checkout.Close(ctx))
}
