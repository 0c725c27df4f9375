package docker

import (
	"context"
	"slices"

	"github.com/sandbox/sandbox/internal/egress"
	"github.com/sandbox/sandbox/internal/host/netconfig"
	"github.com/sandbox/sandbox/internal/source"
)

// connect gives an install its way to the network.
func (c *creation) connect(ctx context.Context, net netconfig.Config) (netconfig.Link, error) {
	return c.link(ctx, net)
}

// connectClone reaches the host of the URL that the user gave, and adds no mirror's login there.
func (c *creation) connectClone(ctx context.Context, src source.Source) (netconfig.Link, error) {
	return c.link(ctx, c.plan.Net.WithoutMirrors(), src.Endpoint())
}

// link, through a guard, reaches the private hosts that the user has named, and those of rules.
func (c *creation) link(ctx context.Context, net netconfig.Config, rules ...string) (netconfig.Link, error) {
	if !c.guard.Guarded {
		return net.Open(), nil
	}
	sidecar, err := c.sidecar(nil)
	if err != nil {
		return netconfig.Link{}, err
	}
	return sidecar.Guard(ctx, net, slices.Concat(c.guard.InstallAllow, c.plan.Net.MirrorRules(), rules))
}

func (c *creation) sidecar(secrets []string) (egress.Sidecar, error) {
	supplies, err := egress.Gather(c.engine.Env, c.plan.Net, secrets)
	return egress.Sidecar{
		Engine: c.engine, Images: c.images, ID: c.id, Supplies: supplies, Expires: c.expires, Progress: c.plan.Progress,
	}, err
}
