package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/provider/provision"
	"github.com/sandbox/sandbox/internal/sandbox"
)

const (
	noDependencies = "the local provider installs no dependencies: commands use this machine's toolchains, and what the repository holds"
	noLimits       = "a local sandbox has no limit on memory, CPU, processes or disk"
	noIsolation    = "this sandbox has no isolation: its commands can reach all that you can, your files and the network included"
)

// Create implements sandbox.Provider.
func (p *Provider) Create(ctx context.Context, req sandbox.CreateRequest) (created sandbox.Created, err error) {
	if err := p.admit(ctx, req); err != nil {
		return created, err
	}
	src, err := provision.Open(ctx, p.env, sandbox.Local, req)
	if err != nil {
		return created, err
	}
	defer src.Close()
	m := meta{Name: req.Name, Source: src.String(), Created: time.Now().UTC()}
	f, err := p.newFolder(!req.Unconfined, m, sandbox.RepoDir)
	run := f.shell(cmp.Or(p.CloneTimeout, 5*time.Minute))
	if err == nil {
		err = f.fill(ctx, src, run, req.Progress)
	}
	if err == nil {
		created, err = src.Finish(ctx, f.id, run, noDependencies, noLimits)
	}
	if m.Commit = src.Commit; err == nil {
		err = errors.Join(f.writeMeta(m), f.set(ready, true))
	}
	if err != nil {
		return sandbox.Created{}, errors.Join(err, f.remove(ctx).Err())
	}
	if req.Unconfined {
		created.Warnings = append(created.Warnings, noIsolation)
	}
	return created, nil
}

// admit refuses a request that a folder cannot honour.
func (p *Provider) admit(ctx context.Context, req sandbox.CreateRequest) error {
	if err := provision.Admit(sandbox.Local, req, "--name"); err != nil {
		return err
	}
	if req.Unconfined {
		return nil
	}
	err := Bubblewrap(ctx, p.env)
	if hinted := new(sandbox.HintError); errors.As(err, &hinted) {
		return sandbox.WithHint(fmt.Errorf("the local provider cannot isolate commands: %w", hinted.Err),
			hinted.Hint+", or pass --unconfined to run them with all your access")
	}
	return err
}

func (f folder) fill(ctx context.Context, src *provision.Seed, run provision.Shell, progress sandbox.Progress) error {
	if !src.IsFolder() {
		progress.Phase("Cloning")
		return errors.Join(src.Clone(ctx, run), f.killAll())
	}
	progress.Phase("Copying the folder")
	return archive.Pipe(func(w io.Writer) error { return src.WriteTar(ctx, w) }, func(r io.Reader) error {
		skipped, err := archive.Seed(ctx, r, f.host(sandbox.RepoDir))
		for _, line := range skipped {
			src.Notes = append(src.Notes, "left out "+line)
		}
		return err
	})
}

// shell runs scripts with the host's programs, confined as any command is but
// for a clone's network. They go in on stdin, since one may hold a credential.
func (f folder) shell(cloneTimeout time.Duration) provision.Shell {
	return func(ctx context.Context, script provision.Script) (int, error) {
		c := command{base: sandbox.RepoDir, building: true, online: script.Clones, ExecRequest: sandbox.ExecRequest{
			Argv: []string{"/bin/sh"}, Stdin: strings.NewReader(script.Text + "\n"), Stdout: script.Stdout, Stderr: script.Stderr,
			Timeout: sandbox.DefaultExecTimeout, MaxBytes: dockerexec.DefaultMaxBytes,
		}}
		if script.Clones {
			c.Timeout = cloneTimeout
		}
		outcome, err := f.run(ctx, c)
		if err = cmp.Or(err, outcome.Ended(ctx, c.Timeout)); err != nil {
			return 0, fmt.Errorf("%s: %w", script.Work, err)
		}
		return outcome.ExitCode, nil
	}
}
