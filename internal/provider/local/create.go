package local

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/changes"
	"github.com/sandbox/sandbox/internal/netconfig"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/source"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/network"
)

const (
	noDependencies = "the local provider installs no dependencies: commands use this machine's toolchains, and what the repository holds"
	noLimits       = "a local sandbox has no limit on memory, CPU, processes or disk"
	noIsolation    = "this sandbox has no isolation: its commands can reach all that you can, your files and the network included"
)

// Create implements sandbox.Provider.
func (p *Provider) Create(ctx context.Context, req sandbox.CreateRequest) (sandbox.Created, error) {
	src, err := source.Parse(req.Source)
	if err == nil {
		err = p.admit(ctx, req, src)
	}
	if err != nil {
		return sandbox.Created{}, err
	}
	m := meta{Name: req.Name, Source: src.String(), Created: time.Now().UTC()}
	f, err := p.newFolder(!req.Unconfined, m, sandbox.RepoDir)
	created := sandbox.Created{ID: f.id, Notes: []string{noDependencies, noLimits}}
	if err == nil {
		err = p.build(ctx, f, req, src, m, &created)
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
func (p *Provider) admit(ctx context.Context, req sandbox.CreateRequest, src source.Source) error {
	for _, option := range []struct {
		name  string
		asked bool
	}{
		{"--net " + req.Policy.String(), req.Policy != network.Offline},
		{"--allow", len(req.Allow) > 0},
		{"--setup", req.Setup != ""},
		{"--memory", req.Limits.Memory != 0},
		{"--cpus", req.Limits.CPUs != 0},
		{"--pids", req.Limits.Pids != 0},
		{"--image", req.Image != ""},
		{"--snapshot", req.Snapshot != ""},
		{"--rebuild", req.Rebuild},
		{"--builder " + string(req.Builder), req.Builder == sandbox.BuilderBuiltin || req.Builder == sandbox.BuilderNixpacks},
		{"--ref or --depth with a folder", src.IsFolder() && (req.Ref != "" || req.Depth != nil)},
	} {
		if option.asked {
			return sandbox.Unsupported(sandbox.Local, option.name)
		}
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

func (p *Provider) build(ctx context.Context, f folder, req sandbox.CreateRequest, src source.Source, m meta, created *sandbox.Created) (err error) {
	var notes []string
	if src.IsFolder() {
		req.Progress.Phase("Copying the folder")
		m.Commit, notes, err = f.copyFolder(ctx, src)
	} else {
		req.Progress.Phase("Cloning")
		m.Commit, notes, err = f.clone(ctx, req, src, cmp.Or(p.CloneTimeout, 5*time.Minute))
	}
	if err != nil {
		return err
	}
	created.Notes = append(created.Notes, notes...)

	req.Progress.Phase("Recording the starting point")
	log := &text.Log{OnLine: req.Progress.Line}
	code, err := f.script(ctx, changes.Baseline, command{ExecRequest: sandbox.ExecRequest{
		Stdout: io.Discard, Stderr: log, Timeout: sandbox.DefaultExecTimeout,
	}})
	if err != nil {
		return fmt.Errorf("cannot record the starting point: %w", err)
	}
	if code != 0 {
		created.Warnings = append(created.Warnings, "git cannot read this repository, so `sandbox diff` may not work: "+log.Tail())
	}
	return errors.Join(f.writeMeta(m), f.set(ready, true))
}

func (f folder) copyFolder(ctx context.Context, src source.Source) (commit string, notes []string, err error) {
	files, err := source.OpenFolder(ctx, f.env, src)
	if err != nil {
		return "", nil, err
	}
	defer files.Close()
	var skipped []string
	err = archive.Pipe(
		func(w io.Writer) error { return files.WriteTar(ctx, w) },
		func(r io.Reader) (err error) {
			skipped, err = archive.Seed(ctx, r, f.host(sandbox.RepoDir))
			return err
		},
	)
	notes = files.Notes()
	for _, line := range skipped {
		notes = append(notes, "left out "+line)
	}
	return files.Commit(), notes, err
}

// clone runs the host's git, confined as any command is but for the network.
func (f folder) clone(ctx context.Context, req sandbox.CreateRequest, src source.Source, timeout time.Duration) (commit string, notes []string, err error) {
	way, err := netconfig.FromEnv(f.env, req.CAFile)
	if err != nil {
		return "", nil, err
	}
	cloner, err := source.NewCloner(source.CloneRequest{Env: f.env, Source: src, Ref: req.Ref, Depth: req.Depth, SSHKey: req.SSHKey, Net: way})
	if err != nil {
		return "", nil, err
	}
	var stdout bytes.Buffer
	log := &text.Log{OnLine: req.Progress.Line, Secrets: cloner.Secrets()}
	code, err := f.script(ctx, cloner.Script(), command{online: true, ExecRequest: sandbox.ExecRequest{
		Stdout: &stdout, Stderr: log, Timeout: timeout,
	}})
	if err != nil {
		return "", nil, fmt.Errorf("cannot clone %s: %w", src, err)
	}
	commit, notes, err = cloner.Result(code, stdout.String(), log.Tail())
	return commit, append(notes, way.Notes()...), errors.Join(err, f.killAll())
}

// script runs shell text of ours in the repository. It goes in on stdin, since
// it may hold a credential.
func (f folder) script(ctx context.Context, script string, c command) (code int, err error) {
	c.Argv, c.Stdin, c.MaxBytes = []string{"/bin/sh"}, strings.NewReader(script+"\n"), 64<<20
	c.base, c.building = sandbox.RepoDir, true
	outcome, err := f.run(ctx, c)
	switch outcome.KilledBy {
	case dockerexec.Timeout:
		err = fmt.Errorf("%w after %v", dockerexec.ErrTimeout, c.Timeout)
	case dockerexec.Overflow:
		err = dockerexec.ErrOverflow
	case dockerexec.Abort:
		err = cmp.Or(context.Cause(ctx), context.Canceled)
	}
	return outcome.ExitCode, err
}
