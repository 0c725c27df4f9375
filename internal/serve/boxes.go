package serve

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/sandbox/sandbox/box"
)

// group is that of the boxes which last only as long as their server.
const group = "serve"

// boxes are those that a server has made.
type boxes struct {
	client *box.Client
	owner  func() (string, error)

	mu       sync.Mutex
	made     map[string]madeBox
	cleared  bool  // what killed servers left has been removed
	leftover error // of the first failure that could not clean up
}

type madeBox struct {
	*box.Box
	keep bool
}

func newBoxes(client *box.Client) *boxes {
	own := sync.OnceValues(func() (string, error) { return client.Own(group) })
	return &boxes{client: client, owner: own, made: map[string]madeBox{}}
}

// find also opens a box that another process has made, which then stays that one's.
func (all *boxes) find(ctx context.Context, ref string) (b madeBox, err error) {
	all.mu.Lock()
	b, ours := all.made[ref]
	all.mu.Unlock()
	if !ours {
		b.Box, err = all.client.Open(ctx, ref)
	}
	return b, err
}

func (all *boxes) create(ctx context.Context, o box.CreateOptions, keep bool) (_ *box.Box, err error) {
	if o.Owner = ""; !keep && cmp.Or(o.Provider, box.Docker) == box.Docker {
		if o.Owner, err = all.owner(); err != nil {
			return nil, err
		}
		var clearing sync.WaitGroup
		defer clearing.Wait()
		clearing.Go(func() { all.clearOnce(ctx) })
	}
	return all.adopt(keep)(all.client.Create(ctx, o))
}

// clearOnce removes the boxes of servers that were killed with their clients. The engine has stopped them.
func (all *boxes) clearOnce(ctx context.Context) {
	all.mu.Lock()
	done := all.cleared
	all.cleared = true
	all.mu.Unlock()
	if done {
		return
	}
	left, _ := all.client.Reclaim(ctx, group) // the create meets the same error
	for _, info := range left {
		_, err := all.client.Destroy(ctx, info.ID, box.DestroyOptions{})
		all.noteLeftover(err)
	}
}

// adopt returns what takes the result of a create or a fork.
func (all *boxes) adopt(keep bool) func(*box.Box, error) (*box.Box, error) {
	return func(b *box.Box, err error) (*box.Box, error) {
		if all.noteLeftover(err); err == nil {
			all.mu.Lock()
			defer all.mu.Unlock()
			all.made[b.ID] = madeBox{b, keep}
		}
		return b, err
	}
}

func (all *boxes) noteLeftover(err error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.leftover == nil && errors.Is(err, box.ErrIncomplete) {
		all.leftover = err
	}
}

func (all *boxes) remove(ctx context.Context, b *box.Box) error {
	err := b.Destroy(ctx)
	if err == nil {
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.made, b.ID)
	}
	return err
}

// removeAll follows the last request.
func (all *boxes) removeAll(ctx context.Context) error {
	left := slices.Collect(maps.Values(all.made))
	errs := make([]error, len(left))
	var removing sync.WaitGroup
	for i, b := range left {
		if !b.keep {
			removing.Go(func() { errs[i] = b.Destroy(context.WithoutCancel(ctx)) })
		}
	}
	removing.Wait()
	return errors.Join(append(errs, all.leftover)...)
}
