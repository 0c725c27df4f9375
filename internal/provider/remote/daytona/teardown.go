package daytona

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/provider/remote"
	"github.com/sandbox/sandbox/internal/sandbox"
)

const (
	maxPages        = 1000
	parallelDeletes = 8
)

// Destroy implements sandbox.Provider. It asks by name, because the service's
// listings lag.
func (p *Provider) Destroy(ctx context.Context, req sandbox.DestroyRequest) (sandbox.Teardown, error) {
	if req.KeepVolume {
		return sandbox.Teardown{}, sandbox.Unsupported(sandbox.Daytona, "--keep-volume")
	}
	return p.destroy(ctx, req.ID, clonerName(req.ID)), nil
}

func (p *Provider) destroy(ctx context.Context, names ...string) (t sandbox.Teardown) {
	for _, name := range names {
		if r, err := p.get(context.WithoutCancel(ctx), name); err == nil {
			t.Add(p.remove(ctx, r.ID))
		} else if !errors.Is(err, sandbox.ErrNotFound) {
			t.Failures = append(t.Failures, remote.Failure(sandbox.ListContainers, name, err))
			break
		}
	}
	return t
}

// Prune implements sandbox.Lister.
func (p *Provider) Prune(ctx context.Context, req sandbox.PruneRequest) (t sandbox.Teardown, _ error) {
	if req.Images {
		return t, sandbox.Unsupported(sandbox.Daytona, "--images")
	}
	records, err := p.list(ctx)
	if err != nil {
		t.Failures = append(t.Failures, remote.Failure(sandbox.ListContainers, "label="+container.LabelOurs+"=1", err))
		return t, nil
	}
	removals := make([]sandbox.Teardown, len(records))
	var group sync.WaitGroup
	slots := make(chan struct{}, parallelDeletes)
	for i, r := range records {
		switch {
		case req.OlderThan > 0 && (r.CreatedAt.IsZero() || time.Since(r.CreatedAt) < req.OlderThan):
		case req.DryRun:
			removals[i].RemovedContainers = []string{r.ID}
		default:
			slots <- struct{}{}
			group.Go(func() {
				removals[i] = p.remove(ctx, r.ID)
				<-slots
			})
		}
	}
	group.Wait()
	for _, removal := range removals {
		t.Add(removal)
	}
	return t, nil
}

// List implements sandbox.Lister. A cloner without its sandbox is a leak.
func (p *Provider) List(ctx context.Context) ([]sandbox.Entry, error) {
	records, err := p.list(ctx)
	var entries []sandbox.Entry
	for _, r := range records {
		id, state := r.Labels[container.LabelID], r.State
		switch {
		case r.Name == clonerName(id) && slices.ContainsFunc(records, func(other record) bool { return other.Name == id }):
			continue
		case r.Name == clonerName(id):
			state = sandbox.Leaked
		case r.State == "started":
			state = sandbox.Running
		}
		entries = append(entries, sandbox.Entry{
			ID: id, Name: r.Labels[container.LabelName], Provider: sandbox.Daytona, Source: r.Labels[container.LabelSource],
			Commit: r.Labels[container.LabelCommit], State: state, Network: r.Labels[labelNetwork], Created: r.CreatedAt,
		})
	}
	return entries, err
}

// list follows every page. It checks the labels again, since a filter that the
// service ignored would otherwise have a prune delete other people's work.
func (p *Provider) list(ctx context.Context) (records []record, _ error) {
	labels, _ := json.Marshal(p.labels()) // strings always encode
	query := url.Values{"labels": {string(labels)}, "limit": {"200"}}
	seen := map[string]bool{}
	for range maxPages {
		var page struct {
			Items      []record
			NextCursor string
		}
		if err := p.call(ctx, http.MethodGet, "/sandbox?"+query.Encode(), nil, &page); err != nil {
			return nil, err
		}
		if page.Items == nil {
			return nil, errors.New("the reply from Daytona is not a list of sandboxes")
		}
		for _, r := range page.Items {
			if p.owns(r) && !seen[r.ID] {
				seen[r.ID] = true
				records = append(records, r)
			}
		}
		if page.NextCursor == "" {
			return records, nil
		}
		query.Set("cursor", page.NextCursor)
	}
	return nil, errors.New("the list of sandboxes from Daytona has no last page")
}
