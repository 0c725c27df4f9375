package docker

import (
	"context"
	"fmt"
	"path"
	"path/filepath"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/provider/provision"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// readyFile names the container that a sync has made ready to take over.
const readyFile = ".sandbox-aside/ready"

// syncLock is held for all of a sync.
func syncLock(id string) string { return "sync-" + container.VolumeName(id) }

// isSwapping reports whether a sync has made a second box, and has not yet removed either.
func (found parts) isSwapping() bool {
	return len(found.boxes) == 2 && found.boxes[0].Role == container.RoleBox
}

// lockSwap waits for a sandbox's other syncs and renewals, the last of which may have been killed.
func (p *Provider) lockSwap(ctx context.Context, id string) (unlock func(), err error) {
	if unlock, err = state.Lock(ctx, p.engine.Env, syncLock(id)); err != nil {
		return nil, err
	}
	if err = p.settle(ctx, id); err != nil {
		unlock()
	}
	return unlock, err
}

// settleIfAbandoned is settle, unless the sync is still at work.
func (p *Provider) settleIfAbandoned(ctx context.Context, id string) error {
	locks, err := state.Dir(p.engine.Env, "locks")
	if err != nil {
		return err
	}
	claim, err := state.TryClaim(filepath.Join(locks, syncLock(id)))
	if claim == nil {
		return err
	}
	defer claim.Release()
	return p.settle(ctx, id)
}

// settle ends the swap of a sync that was killed, if there is one: the new box stays if it
// was ready, and else the old one is put back as it was. The caller holds the sync's lock.
func (p *Provider) settle(ctx context.Context, id string) (err error) {
	found, err := p.find(ctx, id)
	if err != nil || !found.isSwapping() {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	defer func() {
		if err != nil {
			err = fmt.Errorf("clearing up after an add or a sync that was killed: %w", err)
		}
	}()
	fresh, old := found.boxes[0].Ref, found.boxes[1].Ref
	ready, err := p.engine.ReadFile(ctx, fresh, path.Join(sandbox.RepoDir, readyFile), 1<<20)
	if err != nil && !container.IsNoSuchPath(err) {
		return err
	}
	stays, script := old, "put_back"
	if string(ready) == fresh+"\n" {
		stays, script = fresh, "remove $aside"
	}
	if err := p.endSwap(ctx, id, old, stays == fresh); err != nil {
		return err
	}
	if err := p.engine.Start(ctx, stays); err != nil {
		return err
	}
	_, err = p.shell(stays).Run(ctx, provision.Script{Text: provision.SystemPath + swapScript + script})
	return err
}

// endSwap removes the old box or else the one that was made after it, with its services. It outlives ctx.
func (p *Provider) endSwap(ctx context.Context, id, old string, keepNew bool) error {
	ctx = context.WithoutCancel(ctx)
	found, err := p.find(ctx, id)
	if err != nil || found.boxes[0].Ref == old {
		return err
	}
	fresh := found.boxes[0].Ref
	for _, s := range found.services {
		info, err := p.engine.Inspect(ctx, s.Ref)
		if isNew := info.HostConfig.NetworkMode == "container:"+fresh; err == nil && isNew != keepNew {
			err = p.engine.Remove(ctx, s.Ref)
		}
		if err != nil {
			return err
		}
	}
	if keepNew {
		return p.engine.Replace(ctx, old, fresh, p.engine.BoxName(id))
	}
	return p.engine.Discard(ctx, fresh)
}
