package box

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// Info is one row of a listing.
type Info struct {
	ID       string   `json:"id"`
	Name     string   `json:"name"`
	Provider Provider `json:"provider"`
	Source   string   `json:"source"`
	Commit   string   `json:"commit"`
	// State is "running", "stopped", "expired", "kept" for a volume without a box,
	// or "leaked" for parts of a box that is not whole. A service may report others.
	State   string    `json:"state"`
	Network string    `json:"network"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
	// KeptUntil is when the files of a box that expires may be removed.
	KeptUntil time.Time `json:"keptUntil,omitzero"`
	// DiskBytes is what the box holds beyond its shared image. It is nil unless it
	// was asked for and could be measured.
	DiskBytes *int64 `json:"diskBytes,omitempty"`
}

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

func infoOf(e sandbox.Entry) Info {
	return Info{
		ID: e.ID, Name: e.Name, Provider: Provider(e.Provider), Source: e.Source, Commit: e.Commit,
		State: string(e.State), Network: e.Network, Created: e.Created, Expires: e.Expires, KeptUntil: e.KeptUntil,
	}
}

func listOne(ctx context.Context, lister sandbox.Lister, diskUse bool) ([]Info, error) {
	entries, err := lister.List(ctx)
	var sizes map[string]int64
	if sizer, ok := lister.(sandbox.Sizer); ok && diskUse && err == nil && len(entries) > 0 {
		sizes, err = sizer.DiskUse(ctx, convert(entries, func(e sandbox.Entry) string { return e.ID }))
	}
	return convert(entries, func(e sandbox.Entry) Info {
		info := infoOf(e)
		if size, ok := sizes[e.ID]; ok {
			info.DiskBytes = &size
		}
		return info
	}), err
}
