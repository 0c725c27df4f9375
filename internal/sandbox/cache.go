package sandbox

import (
	"context"
	"time"
)

// A Cacher keeps the images that its sandboxes are made from.
type Cacher interface {
	// Cache lists them, most recently used first.
	Cache(ctx context.Context) ([]CachedImage, error)
	// PruneCache is a Lister's Prune for them alone.
	PruneCache(ctx context.Context, req PruneRequest) Teardown
}

// CachedImage is a base, or a repository's dependencies, that is kept on the engine.
type CachedImage struct {
	Image     string `json:"image"`
	DiskBytes int64  `json:"diskBytes"` // beyond the image that it is built on
	// SharedBytes is the size of its dependencies as they lie unpacked, for all its boxes.
	SharedBytes int64 `json:"sharedBytes,omitempty"`
	// LastUsed and InUse count the images that are built on this one too.
	LastUsed time.Time `json:"lastUsed"`
	InUse    bool      `json:"inUse"`
}
