package box

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/host/inflight"
	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/image/installlog"
	"github.com/sandbox/sandbox/internal/image/shelf"
	"github.com/sandbox/sandbox/internal/provider"
	"github.com/sandbox/sandbox/internal/provider/names"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// DestroyOptions change what a Destroy removes.
type DestroyOptions struct {
	KeepVolume bool // keep the repository's files, for Start
	Prune      bool // then remove every other box, as Prune does
}

// Destroy removes the box with this id or name, and checks that it is gone. It
// outlives a cancel of ctx. A box that does not exist is no failure. With
// ErrIncomplete the Teardown says what is left.
func (c *Client) Destroy(ctx context.Context, ref string, o DestroyOptions) (Teardown, error) {
	if o.KeepVolume && o.Prune {
		return Teardown{}, sandbox.Usagef("--prune would remove what --keep-volume keeps; choose one")
	}
	// A failed search for a name is most often a failed listing, which the
	// teardown reports among its failures.
	b, searchErr := c.find(context.WithoutCancel(ctx), ref)
	if b == nil {
		return Teardown{}, searchErr
	}
	t, err := b.provider.Destroy(ctx, sandbox.DestroyRequest{ID: b.ID, KeepVolume: o.KeepVolume})
	if t.Err() == nil {
		err = cmp.Or(err, searchErr)
	}
	if err == nil && o.Prune {
		if provider.KindOf(b.kind).Distance != provider.Remote { // the prune tries again, and reports afresh
			t.Failures, t.RemainingContainers, t.RemainingVolumes = nil, nil, nil
		}
		err = c.pruneInto(ctx, &t, "", sandbox.PruneRequest{})
	}
	if err != nil {
		return Teardown{}, err
	}
	inflight.Sweep(c.env)
	if o.Prune {
		state.SweepScratch(c.env)
		c.forgetNames(t)
	}
	if !o.KeepVolume && t.Err() == nil {
		names.Forget(c.env, func(id string) bool { return id == b.ID })
	}
	t.ID = b.ID
	return c.report(t)
}

// Destroy removes the box, as the Client's Destroy does.
func (b *Box) Destroy(ctx context.Context) error {
	_, err := b.client.Destroy(ctx, b.ID, DestroyOptions{})
	return err
}

// PruneOptions select what a Prune removes. The zero value selects every box of
// the namespace, running or not, and whatever has leaked.
type PruneOptions struct {
	Provider   Provider      // empty is Docker and Local
	OlderThan  time.Duration // only what is older, or has expired
	Images     bool          // also the cached images that no box uses
	ImagesOnly bool          // those images, and no box
	// CacheBudget, if set, is ImagesOnly for as few images as it takes, least
	// recently used first, for the cache to fit in this many bytes.
	CacheBudget int64
	// CacheFolder has CacheBudget apply to a folder that CacheTo has filled, and not to the engine.
	CacheFolder string
	DryRun      bool // report what would go, and remove nothing
}

// Prune removes many boxes at once. With ErrIncomplete the Teardown says what is left.
func (c *Client) Prune(ctx context.Context, o PruneOptions) (Teardown, error) {
	imagesFlag := "--images-only"
	if o.CacheBudget != 0 {
		o.ImagesOnly, imagesFlag = true, "--cache-budget"
	}
	req := sandbox.PruneRequest{
		OlderThan: o.OlderThan, Images: o.Images || o.ImagesOnly, Budget: o.CacheBudget, DryRun: o.DryRun,
	}
	var t Teardown
	switch {
	case o.OlderThan < 0: // a provider would take it for no limit
		return Teardown{}, sandbox.Usagef("--older-than must not be negative")
	case o.CacheBudget < 0:
		return Teardown{}, sandbox.Usagef("--cache-budget must not be negative")
	case o.CacheFolder != "" && (o.CacheBudget == 0 || o.OlderThan != 0):
		return Teardown{}, sandbox.Usagef("--cache-folder takes --cache-budget, and no --older-than")
	case o.CacheFolder != "":
		removed, err := shelf.Folder(o.CacheFolder).Prune(o.CacheBudget, o.DryRun)
		return Teardown{RemovedImages: removed}, err
	case o.ImagesOnly:
		cacher, err := provider.As[sandbox.Cacher](c.providers, o.Provider, imagesFlag)
		if err != nil {
			return Teardown{}, err
		}
		t = cacher.PruneCache(ctx, req)
	default:
		if err := c.pruneInto(ctx, &t, o.Provider, req); err != nil {
			return Teardown{}, err
		}
	}
	if !o.DryRun {
		inflight.Sweep(c.env)
		state.SweepScratch(c.env)
		installlog.Clear(c.env, o.OlderThan)
		c.forgetNames(t)
	}
	return c.report(t)
}

func (c *Client) pruneInto(ctx context.Context, total *Teardown, name Provider, req sandbox.PruneRequest) error {
	listers, err := c.listers(name)
	if err != nil {
		return err
	}
	for _, lister := range listers {
		t, err := lister.Prune(ctx, req)
		if err != nil {
			return err
		}
		total.Add(t)
	}
	return nil
}

// forgetNames drops the notes of the names whose boxes a prune removed.
func (c *Client) forgetNames(t Teardown) {
	removed := slices.Concat(t.RemovedVolumes, t.RemovedContainers)
	names.Forget(c.env, func(id string) bool {
		return slices.ContainsFunc(removed, func(ref string) bool { return strings.HasSuffix(ref, id) })
	})
}

func (c *Client) report(t Teardown) (Teardown, error) {
	c.warnAll("", t.Notes)
	return t, t.Err()
}
