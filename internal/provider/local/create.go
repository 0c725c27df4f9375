package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/provider/provision"
	"github.com/sandbox/sandbox/internal/sandbox"
)

const (
	noLimits      = "a local sandbox has no limit on memory, CPU, processes or disk"
	sharedNetwork = "the install's scripts had this machine's network, with its loopback and its abstract sockets, " +
		"such as a display's"
	noIsolation = "this sandbox has no isolation: its commands can reach all that you can, " +
		"your files and the network included"
)

// Create implements provision.Provider.
func (p *Provider) Create(ctx context.Context, plan provision.Plan) (created sandbox.Created, err error) {
	if err := p.admit(ctx, plan); err != nil {
		return created, err
	}
	plan.Clone.Timeout = cmp.Or(plan.Clone.Timeout, 5*time.Minute)
	src, err := provision.Open(ctx, plan)
	if err != nil {
		return created, err
	}
	defer src.Close()
	m := meta{Name: plan.Name, Source: plan.Source.String(), Created: time.Now().UTC()}
	f, err := p.newFolder(!plan.Unconfined, m, sandbox.RepoDir)
	if err == nil {
		err = f.fill(ctx, src, plan.Source.IsFolder())
	}
	if err == nil && plan.Install {
		err = f.install(ctx, src)
	}
	if err == nil {
		created, err = src.Finish(ctx, f.id, f.script, nil)
	}
	if m.Commit = src.Commit; err == nil {
		err = errors.Join(f.writeMeta(m), f.set(ready, true))
	}
	if err != nil {
		return sandbox.Created{}, errors.Join(err, f.Remove(ctx).Err())
	}
	if created.Notes = append(created.Notes, noLimits); plan.Unconfined {
		created.Warnings = append(created.Warnings, noIsolation)
	} else if plan.Install {
		created.Warnings = append(created.Warnings, sharedNetwork)
	}
	return created, nil
}

// admit refuses a request that a folder cannot honour.
func (p *Provider) admit(ctx context.Context, plan provision.Plan) error {
	if err := plan.Admit(sandbox.Local, "--name"); err != nil {
		return err
	}
	if plan.Unconfined {
		return nil
	}
	err := Bubblewrap(ctx, p.env)
	if hinted := new(sandbox.HintError); errors.As(err, &hinted) {
		return sandbox.WithHint(fmt.Errorf("the local provider cannot isolate commands: %w", hinted.Err),
			hinted.Hint+", or pass --unconfined to run them with all your access")
	}
	return err
}

func (f folder) fill(ctx context.Context, src *provision.Seed, isFolder bool) error {
	if !isFolder {
		return errors.Join(src.Clone(ctx, f.script), f.killAll())
	}
	return archive.Pipe(func(w io.Writer) error { return src.WriteTar(ctx, w) }, func(r io.Reader) error {
		skipped, err := archive.Seed(ctx, r, f.host(sandbox.RepoDir))
		src.Notes = append(src.Notes, skipped...)
		return err
	})
}

// install keeps the source out of the guest's paths meanwhile.
func (f folder) install(ctx context.Context, src *provision.Seed) error {
	repo, aside, deps := f.host(sandbox.RepoDir), f.path(rootDir, "source"), f.host(sandbox.DepsDir)
	err := errors.Join(os.Rename(repo, aside), os.Mkdir(repo, 0o755), os.Mkdir(deps, 0o755), f.set(installed, true))
	if err == nil {
		err = errors.Join(src.Install(ctx, f.script), f.killAll())
	}
	if err != nil {
		return err
	}
	for _, dir := range []string{sandbox.HomeDir, tmpDir} {
		err = errors.Join(err, removeTree(f.path(rootDir), dir[1:]), os.Mkdir(f.host(dir), 0o755))
	}
	return errors.Join(err, os.Rename(repo, filepath.Join(deps, "repo")), os.Rename(aside, repo))
}

// script is the folder's provision.Shell. It confines a script as any command is, but for the network.
func (f folder) script(ctx context.Context, script provision.Script) (sandbox.Outcome, error) {
	return f.run(ctx, command{ExecRequest: script.Request(), online: script.Online})
}
