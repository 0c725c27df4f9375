package docker

import (
	"context"
	"errors"
	"time"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// Prune implements sandbox.Lister. With an age it also takes the sandboxes whose
// time to be kept is over, and spares those for which it is not, and those that are in use.
func (p *Provider) Prune(ctx context.Context, req sandbox.PruneRequest) (sandbox.Teardown, error) {
	selection := container.Selection{DryRun: req.DryRun}
	var notes []string
	if req.OlderThan > 0 {
		listing := p.engine.List(ctx, "")
		entries, err := p.entries(ctx, listing)
		if err != nil {
			return sandbox.Teardown{}, err
		}
		overdue := listing.Overdue(p.timeouts.Keep)
		old := make(map[string]bool)
		for _, e := range entries {
			old[e.ID] = overdue[e.ID] || !e.Created.IsZero() && time.Since(e.Created) > req.OlderThan
			promised := !overdue[e.ID] && (e.State == sandbox.Expired || e.State == sandbox.Stopped && e.Owner != "")
			switch {
			case !old[e.ID]:
			case promised:
				until := e.KeptUntil.Format(time.RFC3339)
				old[e.ID], notes = false, append(notes, "kept sandbox "+e.ID+", whose files stay until "+until)
			case e.State == sandbox.Running && p.inUse(ctx, e.ID):
				old[e.ID], notes = false, append(notes, "kept sandbox "+e.ID+", which is in use")
			}
		}
		if ctx.Err() != nil {
			return sandbox.Teardown{}, context.Cause(ctx)
		}
		selection.Only = func(o container.Object) bool { return old[owner(o)] }
	}
	teardown := p.engine.Sweep(ctx, selection)
	teardown.Notes = append(teardown.Notes, notes...)
	if req.Gone = teardown.RemovedContainers; !req.Images {
		ctx = context.WithoutCancel(ctx) // what is left is part of the teardown
	}
	if req.Images || len(teardown.Failures) == 0 {
		teardown.Add(p.images.Prune(ctx, req))
	}
	return teardown, nil
}

// inUse reports whether a client is connected to a sandbox's box, or a job runs in it.
func (p *Provider) inUse(ctx context.Context, id string) bool {
	found, err := p.find(ctx, id)
	if err != nil {
		return !errors.Is(err, sandbox.ErrNotFound)
	}
	return p.engine.Busy(ctx, found.box.Ref)
}
