package box

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/provider"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// ListOptions choose what a List shows.
type ListOptions struct {
	Provider Provider // empty is Docker and Local
	DiskUse  bool     // measure DiskBytes, which can take seconds
}

// List returns the namespace's boxes, newest first. It never reports a failed
// listing as an empty one.
func (c *Client) List(ctx context.Context, o ListOptions) ([]Info, error) {
	listers, err := c.listers(o.Provider)
	if err != nil {
		return nil, err
	}
	all := []Info{}
	for _, lister := range listers {
		infos, err := listOne(ctx, lister, o.DiskUse)
		if unavailable := (*dockerexec.UnavailableError)(nil); errors.As(err, &unavailable) && o.Provider == "" {
			return nil, sandbox.WithHint(err, unavailable.Hint()+"; `sandbox list --provider local` needs no Docker")
		}
		if err != nil {
			return nil, err
		}
		all = append(all, infos...)
	}
	return newestFirst(all), nil
}

func newestFirst(all []Info) []Info {
	slices.SortFunc(all, func(a, b Info) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.ID, b.ID)) })
	return all
}

func listOne(ctx context.Context, lister sandbox.Lister, diskUse bool) ([]Info, error) {
	infos, err := lister.List(ctx)
	sizer, ok := lister.(sandbox.Sizer)
	if !ok || !diskUse || err != nil || len(infos) == 0 {
		return infos, err
	}
	sizes, err := sizer.DiskUse(ctx, convert(infos, func(info Info) string { return info.ID }))
	for i, info := range infos {
		if size, ok := sizes[info.ID]; ok {
			infos[i].DiskBytes = &size
		}
	}
	return infos, err
}

// Cache returns the namespace's cached images, most recently used first.
func (c *Client) Cache(ctx context.Context) ([]CachedImage, error) {
	cacher, err := provider.As[sandbox.Cacher](c.providers, "", "a cache")
	if err != nil {
		return nil, err
	}
	return cacher.Cache(ctx)
}
