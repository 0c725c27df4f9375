package docker

import (
	"context"
	"slices"

	"github.com/sandbox/sandbox/internal/egress"
	"github.com/sandbox/sandbox/internal/netconfig"
)

// connect gives a job its way to the network. Through a guard it reaches the
// private hosts that the user has named, and those of rules.
func (c *creation) connect(ctx context.Context, rules ...string) (netconfig.Link, error) {
	if !c.guard.Guarded {
		return c.net.Open(), nil
	}
	sidecar, err := c.sidecar(nil)
	if err != nil {
		return netconfig.Link{}, err
	}
	return sidecar.Guard(ctx, c.net, slices.Concat(c.guard.InstallAllow, c.net.MirrorRules(), rules))
}

func (c *creation) sidecar(secrets []string) (egress.Sidecar, error) {
	supplies, err := egress.Gather(c.engine.Env, c.net, secrets)
	return egress.Sidecar{Engine: c.engine, Images: c.images, ID: c.ID, Supplies: supplies, Expires: c.expires, Progress: c.req.Progress}, err
}
