package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/provider"
	"github.com/sandbox/sandbox/internal/provider/names"
	"github.com/sandbox/sandbox/internal/provider/provision"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/sandbox/settings"
	"github.com/sandbox/sandbox/internal/stack"
)

// A Box is one sandbox. Its exported fields are for reading, and all but ID are
// set only by Create and Fork, where the provider has a counterpart.
type Box struct {
	ID          string   `json:"id"`
	VolumeName  string   `json:"volumeName"`
	Image       string   `json:"image"`
	ContainerID string   `json:"containerId"`
	Notes       []string `json:"notes"` // what a user should know, warnings first
	// Contents are set by Create alone.
	Contents Contents `json:"-"`

	client   *Client
	provider sandbox.Provider
	kind     Provider
	made     *origin // nil unless Create returned it
}

// An origin is what a box was made from.
type origin struct {
	source, commit, asOf string
	stated               settings.Layers
	hit                  bool // the dependencies were in the cache
}

// given is for planning the box's tests, with a command that may be empty.
func (o origin) given(command string) stack.Given {
	return stack.Given{AsOf: o.asOf, Settings: withCommand(command, o.stated)}
}

// origin asks the provider, unless Create returned b. What it cannot tell is empty.
func (b *Box) origin(ctx context.Context) (from origin, err error) {
	if b.made != nil {
		return *b.made, nil
	}
	var entry Info
	if lister, ok := b.provider.(sandbox.Lister); ok {
		entries, err := lister.List(ctx)
		if err != nil {
			return from, err
		}
		if i := slices.IndexFunc(entries, func(e Info) bool { return e.ID == b.ID }); i >= 0 {
			entry = entries[i]
		}
	}
	from.source, from.commit, from.asOf = entry.Source, entry.Commit, entry.AsOf
	from.stated, err = b.client.stated(entry.Source, entry.Overrides)
	return from, err
}

// Create makes a box that holds a repository with its dependencies installed.
// After an error or a cancel there is none, or the error is ErrIncomplete.
func (c *Client) Create(ctx context.Context, o CreateOptions) (*Box, error) {
	return c.create(ctx, o, true)
}

func (c *Client) create(ctx context.Context, o CreateOptions, resettable bool) (*Box, error) {
	plan, err := c.resolve(o)
	if err != nil {
		return nil, err
	}
	plan.Resettable = resettable
	place, err := provider.As[provision.Provider](c.providers, o.Provider, "sandboxes")
	if err != nil {
		return nil, err
	}
	b := &Box{client: c, provider: place, kind: provider.KindOf(o.Provider).Name, Notes: plan.Warnings()}
	return b.make(ctx, o.Name, o.TTL, o.Progress, func() (sandbox.Created, error) {
		created, err := place.Create(ctx, plan)
		b.made = &origin{
			source: plan.Source.String(), commit: created.Commit, asOf: created.AsOf, stated: plan.Stated, hit: created.Hit,
		}
		b.Contents, created.Notes = created.Contents, append(notesOn(plan.Decisions), created.Notes...)
		return created, err
	})
}

// ForkOptions describe a copy of a box.
type ForkOptions struct {
	Name     string
	TTL      time.Duration // zero takes the original's expiry, if it has one
	Progress Progress
}

// Fork makes an independent box with the same files, dependencies, limits and
// network policy. No process is copied.
func (b *Box) Fork(ctx context.Context, o ForkOptions) (*Box, error) {
	forker, err := capability[sandbox.Forker](b, "fork")
	if err = cmp.Or(checkNameAndTTL(o.Name, o.TTL), err); err != nil {
		return nil, err
	}
	fork := &Box{client: b.client, provider: b.provider, kind: b.kind}
	return fork.make(ctx, o.Name, o.TTL, o.Progress, func() (sandbox.Created, error) {
		return forker.Fork(ctx, sandbox.ForkRequest{ID: b.ID, Name: o.Name, TTL: o.TTL, Progress: tell(o.Progress)})
	})
}

// Reset returns the box to how it was made, or a fork to how it was forked: its files, dependencies,
// HOME and services' data. It ends every process. If it is interrupted, call it again.
func (b *Box) Reset(ctx context.Context) (Discarded, error) {
	resetter, err := capability[sandbox.Resetter](b, "reset")
	if err != nil {
		return Discarded{}, err
	}
	return resetter.Reset(ctx, b.ID)
}

// make completes b, whose Notes are the warnings that are owed ahead of the work.
func (b *Box) make(
	ctx context.Context, name string, ttl time.Duration, progress Progress, work func() (sandbox.Created, error),
) (*Box, error) {
	c := b.client
	if _, err := capability[sandbox.Expirer](b, "--ttl"); ttl != 0 && err != nil {
		return nil, err
	}
	if name != "" {
		release, err := c.reserve(ctx, name)
		if err != nil {
			return nil, err
		}
		defer release()
	}
	c.warnAll("", b.Notes)
	created, err := work()
	if err != nil {
		return nil, err
	}
	b.ID, b.VolumeName, b.Image, b.ContainerID = created.ID, created.VolumeName, created.Image, created.ContainerID
	if ctx.Err() != nil {
		return nil, errors.Join(context.Cause(ctx), b.Destroy(ctx))
	}
	if name != "" {
		names.Note(c.env, name, b.ID)
	}
	tell(progress).End(true)
	c.warnAll("", distinct(created.Warnings))
	for _, note := range distinct(created.Notes) {
		tell(progress).Note(note)
	}
	b.Notes = distinct(b.Notes, created.Warnings, created.Notes)
	return b, nil
}

// reserve keeps a free name from other callers, in any process, until release.
func (c *Client) reserve(ctx context.Context, name string) (release func(), err error) {
	release, err = state.Lock(ctx, c.env, "name-"+name)
	if err != nil {
		return nil, err
	}
	// If the provider that is asked for cannot be listed, the create will say so.
	id, _ := c.lookup(ctx, name)
	if id != "" && !c.hasExpired(ctx, id) { // the newer box has the name, and the expired one keeps its id
		release()
		return nil, sandbox.WithHint(fmt.Errorf("the name '%s' belongs to sandbox %s", name, id),
			"choose another, or run `sandbox destroy "+name+"`")
	}
	return release, nil
}

func (c *Client) hasExpired(ctx context.Context, id string) bool {
	kind, _ := provider.Of(id)
	lister, _ := c.lister(kind)
	if _, expires := lister.(sandbox.Expirer); !expires {
		return false
	}
	entries, _ := lister.List(ctx) // if that fails, the name is still taken
	return slices.ContainsFunc(entries, func(e sandbox.Entry) bool { return e.ID == id && e.State == sandbox.Expired })
}

// Try makes a box, hands it to use, and destroys it however that ends. Unless o
// names a TTL the box gets one, where the provider can enforce it, so that it
// stops even if this process is killed: half an hour more than use needs. It cannot be Reset.
func (c *Client) Try(ctx context.Context, o CreateOptions, needs time.Duration, use func(*Box) error) (err error) {
	place, _ := c.provider(o.Provider) // Create reports a failure
	if _, ok := place.(sandbox.Expirer); ok && o.TTL == 0 {
		o.TTL = max(needs, 0) + 30*time.Minute
	}
	b, err := c.create(ctx, o, false)
	if err != nil {
		return err
	}
	defer func() {
		tell(o.Progress).Phase("Removing the sandbox")
		left := b.Destroy(ctx)
		tell(o.Progress).End(left == nil)
		err = errors.Join(err, left)
	}()
	return use(b)
}
