package docker

import (
	"context"
	"fmt"
	"path"
	"path/filepath"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// readyFile names the container that a sync has made ready to take over.
const readyFile = ".sandbox-aside/ready"

// syncLock is held for all of a sync.
func syncLock(id string) string { return "sync-" + container.VolumeName(id) }

// isSwapping reports whether a sync has made a second box, and has not yet removed either.
func (found parts) isSwapping() bool {
	return len(found.boxes) == 2 && found.boxes[0].Role == container.RoleBox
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
	for _, s := range found.services {
		info, err := p.engine.Inspect(ctx, s.Ref)
		if err == nil && info.HostConfig.NetworkMode != "container:"+stays {
			err = p.engine.Remove(ctx, s.Ref)
		}
		if err != nil {
			return err
		}
	}
	if stays == fresh {
		err = p.engine.Replace(ctx, old, fresh, p.engine.BoxName(id))
	} else {
		err = p.engine.Discard(ctx, fresh)
	}
	if err == nil {
		err = p.engine.Start(ctx, stays)
	}
	if err != nil {
		return err
	}
	return p.engine.Exec(ctx, stays, container.Exec{Argv: shell.Script(swapScript + script), Housekeeping: true}).Err()
}
