package docker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/image"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/source"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/builtin"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// A syncing is one box on its way to new dependencies.
type syncing struct {
	*creation
	ask  sandbox.SyncRequest
	was  parts
	old  container.Info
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
	unlock, err := state.Lock(ctx, p.engine.Env, syncLock(req.ID))
	if err != nil {
		return synced, err
	}
	defer unlock()
	if err := p.settle(ctx, req.ID); err != nil { // the one that we waited for may have been killed
		return synced, err
	}
	s, err := p.beginSync(ctx, req) // another may have replaced the box meanwhile
	if err != nil {
		return synced, err
	}
	defer func() {
		isHelper := func(o container.Object) bool {
			return slices.Contains([]container.Role{container.RoleInstall, container.RoleScratch, container.RoleGuard}, o.Role)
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
	synced.ID, synced.Image, synced.ContainerID = req.ID, s.Image, s.ContainerID
	synced.Notes, synced.Warnings = s.Notes, s.Warnings
	return synced, err
}

func (p *Provider) beginSync(ctx context.Context, req sandbox.SyncRequest) (*syncing, error) {
	ref, err := p.wake(ctx, req.ID)
	if err != nil {
		return nil, err
	}
	s := &syncing{ask: req}
	if s.was, err = p.find(ctx, req.ID); err != nil {
		return nil, err
	}
	if s.old, err = p.engine.Inspect(ctx, ref); err != nil {
		return nil, err
	}
	box := s.was.box
	if s.creation, err = p.newCreation(req.ID, sandbox.CreateRequest{Name: box.Name, Settings: settingsOf(box), CAFile: req.CAFile, Progress: req.Progress}); err != nil {
		return nil, err
	}
	s.comeFrom(box.Source)
	s.commit, s.expires, s.ContainerID, s.VolumeName = box.Commit, box.ExpiresAt(), s.old.ID, s.old.VolumeAt(sandbox.RepoDir)
	if s.guard.Guarded = req.Guarded; req.Guarded {
		s.guard.InstallAllow = text.AppendNew(slices.Clone(s.guard.InstallAllow), req.InstallAllow...)
	} else {
		s.guard.InstallAllow = nil
	}
	switch {
	case s.VolumeName == "":
		return nil, fmt.Errorf("sandbox '%s' has no repository", req.ID)
	case s.req.Builder == sandbox.BuilderNone || s.req.Builder == sandbox.BuilderNixpacks && len(req.Packages) > 0:
		return nil, sandbox.WithHint(fmt.Errorf("sandbox '%s' was made with --builder %s", req.ID, s.req.Builder), "create it again without that")
	}
	return s, nil
}

// install gets the image for the box's manifests, with any new packages in them.
func (s *syncing) install(ctx context.Context) (image.Built, error) {
	s.req.Progress.Phase("Reading the manifests")
	files, err := source.OpenBox(ctx, func(ctx context.Context, script string, stdout io.Writer) error {
		return s.engine.Exec(ctx, s.old.ID, container.Exec{Argv: shell.Script(script), Stdout: stdout, MaxBytes: dockerexec.Unlimited, Housekeeping: true}).Err()
	})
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
	changes, err := s.images.Changes(ctx, s.ID, s.old.Image, plan)
	if err != nil || changes == "" {
		return err
	}
	return s.ask.Approve(ctx, changes)
}

// addPackages has the project's manager add them, to the tree and not yet to the box.
func (s *syncing) addPackages(ctx context.Context, req image.Request) error {
	plan, err := builtin.PlanAsOf(ctx, s.tree, s.req.AsOf)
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
		s.req.Progress.Phase("Adding the packages")
		if made, err = s.images.Rewrite(ctx, req, s.old.Image, plan, stack.Step{Name: "adding the packages", Dir: dir, Script: addition.Script}, files); err != nil {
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
