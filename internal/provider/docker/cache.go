package docker

import (
	"context"

	"github.com/sandbox/sandbox/internal/sandbox"
)

// Cache implements sandbox.Cacher.
func (p *Provider) Cache(ctx context.Context) ([]sandbox.CachedImage, error) {
	return p.images.List(ctx)
}

// PruneCache implements sandbox.Cacher.
func (p *Provider) PruneCache(ctx context.Context, req sandbox.PruneRequest) sandbox.Teardown {
	return p.images.Prune(ctx, req)
}
