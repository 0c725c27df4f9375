package box

import (
	"context"

	"github.com/sandbox/sandbox/internal/provider"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// Cache returns the namespace's cached images, most recently used first.
func (c *Client) Cache(ctx context.Context) ([]CachedImage, error) {
	cacher, err := provider.As[sandbox.Cacher](c.providers, "", "a cache")
	if err != nil {
		return nil, err
	}
	return cacher.Cache(ctx)
}
