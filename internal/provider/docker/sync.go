package docker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/image"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/source"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/builtin"
	"github.com/sandbox/sandbox/internal/text"
)

// A syncing is one box on its way to new dependencies.
type syncing struct {
	swap
	ask  sandbox.SyncRequest
	tree *stack.Overlay
	// edits are the manifests that get new packages.
	edits []edit
}

type edit struct {
	file     string
	old, now []byte // old is nil for a new file
}

// Sync implements sandbox.Syncer. All that needs the network happens before the box is touched.
func (p *Provider) Sync(ctx context.Context, req sandbox.SyncRequest) (synced sandbox.Synced, err error) {
	if _, err := p.beginSync(ctx, req); err != nil { // a refusal need not wait for the lock
		return synced, err
	}
	unlock, err := p.lockSwap(ctx, req.ID)
	if err != nil {
		return synced, err
	}
	defer unlock()
	s, err := p.beginSync(ctx, req) // another may have replaced the box meanwhile
	if err != nil {
		return synced, err
	}
	defer func() {
		isHelper := func(o container.Object) bool {
			return o.Role == container.RoleInstall || o.Role == container.RoleScratch || o.Role == container.RoleGuard
		}
		if err != nil {
			err = errors.Join(err, p.engine.Sweep(ctx, container.Selection{ID: req.ID, Only: isHelper}).Err())
		}
	}()
	built, err := s.install(ctx)
	if err == nil {
		err = s.apply(ctx, built.ID != s.old.Image)
	}
	for _, e := range s.edits {
		synced.ChangedFiles = append(synced.ChangedFiles, e.file)
	}
	synced.ID, synced.Image, synced.ContainerID = req.ID, s.made.Image, s.made.ContainerID
	synced.Notes, synced.Warnings = s.made.Notes, s.made.Warnings
	return synced, err
}

func (p *Provider) beginSync(ctx context.Context, req sandbox.SyncRequest) (*syncing, error) {
	if _, err := p.wake(ctx, req.ID); err != nil {
		return nil, err
	}
	begun, err := p.beginSwap(ctx, req.ID, req.CAFile, req.Progress)
	if err != nil {
		return nil, err
	}
	s := &syncing{swap: begun, ask: req}
	if s.plan.Stated, err = p.Stated(s.origin, s.settings.Overrides); err != nil {
		return nil, err
	}
	if s.guard = req.Guard; req.Guarded {
		s.guard.InstallAllow = text.AppendNew(slices.Clone(s.settings.InstallAllow), req.InstallAllow...)
	}
	switch builder := s.plan.Builder; {
	case s.made.VolumeName == "":
		return nil, fmt.Errorf("sandbox '%s' has no repository", req.ID)
	case builder == sandbox.BuilderNone || builder == sandbox.BuilderNixpacks && len(req.Packages) > 0:
		return nil, sandbox.WithHint(fmt.Errorf("sandbox '%s' was made with --builder %s", req.ID, builder),
			"create it again without that")
	}
	return s, nil
}

// install gets the image for the box's manifests, with any new packages in them.
func (s *syncing) install(ctx context.Context) (image.Built, error) {
	s.plan.Progress.Phase("Reading the manifests")
	files, err := source.OpenBox(ctx, s.box().Shell.Read)
	if err != nil {
		return image.Built{}, err
	}
	s.tree = stack.NewOverlay(files)
	req := s.imageRequest(s.tree)
	if req.Approve = s.approve; len(s.ask.Packages) > 0 {
		if err := s.addPackages(ctx, req); err != nil {
			return image.Built{}, err
		}
		req.Approve = nil // what is new since then is the user's own
	}
	return s.ensure(ctx, req)
}

// approve asks, unless the plan lets out nothing that the box's own did not.
func (s *syncing) approve(ctx context.Context, plan stack.Plan) error {
	changes, err := s.images.Changes(ctx, s.id, s.old.Image, plan)
	if err != nil || changes == "" {
		return err
	}
	return s.ask.Approve(ctx, changes)
}

// addPackages has the project's manager add them, to the tree and not yet to the box.
func (s *syncing) addPackages(ctx context.Context, req image.Request) error {
	plan, err := builtin.Plan(ctx, s.tree, stack.Given{AsOf: s.settings.AsOf, Settings: s.plan.Stated})
	if err != nil {
		return err
	}
	dir, addition, err := plan.Addition(s.ask.Stack, s.ask.Dir, s.ask.Packages, s.ask.Dev)
	if err != nil {
		return err
	}
	if err := s.approve(ctx, plan); err != nil {
		return err
	}
	var made map[string][]byte
	if addition.Script != "" {
		var files []string
		for _, e := range addition.Edits {
			files = append(files, e.File)
		}
		s.plan.Progress.Phase("Adding the packages")
		step := stack.Step{Name: "adding the packages", Dir: dir, Script: addition.Script}
		if made, err = s.images.Rewrite(ctx, req, s.old.Image, plan, step, files); err != nil {
			return err
		}
	}
	for _, e := range addition.Edits {
		if err := s.edit(ctx, e, made[e.File]); err != nil {
			return err
		}
	}
	return nil
}

// edit keeps a file's line ends.
func (s *syncing) edit(ctx context.Context, e stack.Edit, made []byte) error {
	change := edit{file: e.File, now: made}
	switch entry, exists := stack.NewIndex(s.tree).Entry(e.File); {
	case entry.Link:
		return sandbox.WithHint(fmt.Errorf("%s is a link", e.File), "edit the file that it leads to, and run `sandbox sync`")
	case exists:
		files, err := s.tree.Read(ctx, []string{e.File})
		if err != nil {
			return err
		}
		change.old = append([]byte{}, files[0].Data...)
	case !e.Create:
		return nil
	}
	if e.Apply != nil {
		change.now = e.Apply(text.Decode(change.old), made)
	}
	if crlf := []byte("\r\n"); bytes.Contains(change.old, crlf) && bytes.IndexByte(change.old, 0) < 0 {
		change.now = bytes.ReplaceAll(bytes.ReplaceAll(change.now, crlf, crlf[1:]), crlf[1:], crlf)
	}
	if len(change.now) > 0 && !bytes.Equal(change.old, change.now) {
		s.edits = append(s.edits, change)
		s.tree.Put(stack.File{Path: e.File, Data: change.now})
	}
	return nil
}
