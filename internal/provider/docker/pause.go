package docker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// whilePaused runs work while nothing runs in a sandbox's box and services, and none of our processes starts them.
func (p *Provider) whilePaused(ctx context.Context, id string, work func() error) (err error) {
	unlock, err := state.Lock(ctx, p.engine.Env, "still-"+id)
	if err != nil {
		return err
	}
	defer unlock()
	found, err := p.find(ctx, id)
	if err != nil {
		return err
	}
	var running []string
	for _, o := range found.writers() {
		if o.Running() && !o.Paused() {
			running = append(running, o.Ref)
		}
	}
	if !slices.ContainsFunc(found.writers(), container.Object.Running) {
		return work()
	}
	defer func() {
		ctx := context.WithoutCancel(ctx)
		found, findErr := p.find(ctx, id)
		if !errors.Is(findErr, sandbox.ErrNotFound) {
			err = errors.Join(err, findErr, p.resume(ctx, found))
		}
	}()
	if err := p.engine.Pause(ctx, running...); err != nil {
		return sandbox.WithHint(fmt.Errorf("the box cannot be held still: %w", err), "run `sandbox stop "+id+"` first")
	}
	return work()
}

func (found parts) writers() []container.Object { return slices.Concat(found.boxes, found.services) }

func (p *Provider) resume(ctx context.Context, found parts) error {
	var paused []string
	for _, o := range found.writers() {
		if o.Paused() {
			paused = append(paused, o.Ref)
		}
	}
	return p.engine.Unpause(ctx, paused...)
}

// afterPause waits for any whilePaused to end, and keeps off the next until unlock. With no state folder there is none.
func (p *Provider) afterPause(ctx context.Context, id string) (unlock func()) {
	return p.lockIfPossible(ctx, "still-", id)
}
