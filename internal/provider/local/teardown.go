package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sandbox/sandbox/internal/sandbox"
)

// Destroy implements sandbox.Provider. The folder counts as the volume.
func (p *Provider) Destroy(ctx context.Context, req sandbox.DestroyRequest) (sandbox.Teardown, error) {
	f, err := p.find(req.ID)
	switch {
	case errors.Is(err, sandbox.ErrNotFound):
		return sandbox.Teardown{}, nil
	case err != nil:
		return failed(sandbox.ListVolumes, p.dir, err), nil
	case req.KeepVolume:
		return f.keep(ctx), nil
	}
	return f.Remove(ctx), nil
}

func failed(op, ref string, err error) sandbox.Teardown {
	return sandbox.Teardown{Failures: []sandbox.Failure{sandbox.ProviderFailure(op, ref, 1, err.Error())}}
}

func (f folder) keep(ctx context.Context) (t sandbox.Teardown) {
	err := f.locked(context.WithoutCancel(ctx), func() error { return errors.Join(f.stop(), f.set(kept, true)) })
	if err != nil {
		t = failed(sandbox.RemoveContainer, f.id, err)
	}
	t.KeptVolumes = []string{f.id}
	return t
}

// Remove outlives a cancel of ctx. It leaves the folder if a process survives: its
// records are the way to try again.
func (f folder) Remove(ctx context.Context) (t sandbox.Teardown) {
	op := sandbox.RemoveContainer
	err := f.locked(context.WithoutCancel(ctx), func() error {
		if err := errors.Join(f.set(ready, false), f.killAll()); err != nil {
			return err
		}
		op = sandbox.RemoveVolume
		// What the guest made goes first: after a failure, its name still finds it.
		if err := removeTree(f.path(), rootDir); err != nil {
			return err
		}
		return removeTree(filepath.Split(f.path()))
	})
	if err != nil && !errors.Is(err, sandbox.ErrNotFound) {
		t = failed(op, f.id, err)
	}
	if _, statErr := os.Lstat(f.path()); !errors.Is(statErr, fs.ErrNotExist) {
		t.RemainingVolumes = []string{f.id}
	} else if err == nil {
		t.RemovedVolumes = []string{f.id}
	}
	return t
}

// List implements sandbox.Lister.
func (p *Provider) List(context.Context) ([]sandbox.Entry, error) {
	all, err := p.folders()
	entries := make([]sandbox.Entry, len(all))
	for i, f := range all {
		entries[i] = f.entry()
	}
	return entries, err
}

func (f folder) entry() sandbox.Entry {
	m := f.readMeta()
	e := sandbox.Entry{
		ID: f.id, Name: m.Name, Provider: sandbox.Local, Source: m.Source, Commit: m.Commit,
		State: sandbox.Running, Network: "offline", Created: m.Created,
	}
	// The folder's own time is never earlier, so no prune takes it too soon.
	if info, err := os.Stat(f.path()); err == nil && e.Created.IsZero() {
		e.Created = info.ModTime()
	}
	if f.is(unconfined) {
		e.Network = "unconfined"
	}
	switch {
	case !f.is(ready):
		e.State = sandbox.Leaked
	case f.is(kept):
		e.State = sandbox.Kept
	case f.is(stopped):
		e.State = sandbox.Stopped
	}
	return e
}

// Prune implements sandbox.Lister.
func (p *Provider) Prune(ctx context.Context, req sandbox.PruneRequest) (t sandbox.Teardown, err error) {
	all, err := p.folders()
	if err != nil {
		return failed(sandbox.ListVolumes, p.dir, err), nil
	}
	for _, f := range all {
		switch {
		case req.OlderThan > 0 && time.Since(f.entry().Created) < req.OlderThan:
		case req.DryRun:
			t.RemovedVolumes = append(t.RemovedVolumes, f.id)
		default:
			t.Add(f.Remove(ctx))
		}
	}
	return t, nil
}
