package box

import (
	"context"
	"errors"

	"github.com/sandbox/sandbox/internal/sandbox"
)

// SyncOptions say how a box gets new dependencies.
type SyncOptions struct {
	InstallOptions
	CAFile string
	// Approve is shown, as a patch, how the guest has changed the files that the
	// installer is about to take to the network. They could carry data out. Its error
	// ends the call; if it is nil, any change does.
	Approve  func(ctx context.Context, changes string) error
	Progress Progress
}

// AddOptions say where new packages go.
type AddOptions struct {
	Dev bool // among the development dependencies
	// Stack and Dir choose the project, where the outermost is not the one or not alone.
	Stack, Dir string
	SyncOptions
}

// Sync installs what the box's manifests now say, and repairs damaged dependencies.
// The box keeps its id and its files, and stays offline. If its image changes, its
// processes end and /tmp is emptied. After an error its files are as they were.
func (b *Box) Sync(ctx context.Context, o SyncOptions) (Synced, error) {
	return b.sync(ctx, nil, AddOptions{SyncOptions: o})
}

// Add is Sync, once the project's manager has put packages from its registry in
// the manifest and the lockfile.
func (b *Box) Add(ctx context.Context, packages []string, o AddOptions) (Synced, error) {
	const maxPackages = 100
	if len(packages) == 0 || len(packages) > maxPackages {
		return Synced{}, sandbox.Usagef("requires 1 to %d packages", maxPackages)
	}
	return b.sync(ctx, packages, o)
}

func (b *Box) sync(ctx context.Context, packages []string, o AddOptions) (Synced, error) {
	syncer, err := capability[sandbox.Syncer](b, "add and sync")
	if err != nil {
		return Synced{}, err
	}
	req := sandbox.SyncRequest{
		ID: b.ID, Packages: packages, Dev: o.Dev, Stack: o.Stack, Dir: o.Dir,
		CAFile: o.CAFile, Approve: o.Approve, Progress: tell(o.Progress),
	}
	if req.Guard, err = o.guard(b.client.env, b.kind); err != nil {
		return Synced{}, err
	}
	if req.Approve == nil {
		req.Approve = func(context.Context, string) error {
			return errors.New("the manifests have changed, and no one approved that")
		}
	}
	done, err := syncer.Sync(ctx, req)
	if err != nil {
		return Synced{}, err
	}
	tell(o.Progress).End(true)
	b.client.warnAll("", distinct(done.Warnings))
	done.ChangedFiles, done.Notes = distinct(done.ChangedFiles), distinct(done.Warnings, done.Notes)
	return done, nil
}
