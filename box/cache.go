package box

import (
	"context"
	"time"

	"github.com/sandbox/sandbox/internal/image"
)

// CachedImage is a base, or a repository's dependencies, that is kept on the engine.
type CachedImage struct {
	Image     string `json:"image"`
	DiskBytes int64  `json:"diskBytes"` // beyond the image that it is built on
	// LastUsed and InUse count the images that are built on this one too.
	LastUsed time.Time `json:"lastUsed"`
	InUse    bool      `json:"inUse"`
}

// Cache returns the namespace's cached images, most recently used first.
func (c *Client) Cache(ctx context.Context) ([]CachedImage, error) {
	cache, err := c.images.List(ctx)
	return convert(cache, func(i image.Cached) CachedImage {
		return CachedImage{Image: i.Ref, DiskBytes: i.Bytes, LastUsed: i.LastUsed.UTC().Truncate(time.Second), InUse: i.InUse}
	}), err
}
