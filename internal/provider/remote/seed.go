package remote

import (
	"context"
	"io"

	"github.com/sandbox/sandbox/internal/changes"
	"github.com/sandbox/sandbox/internal/hostenv"
	"github.com/sandbox/sandbox/internal/netconfig"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/shell"
	"github.com/sandbox/sandbox/internal/source"
	"github.com/sandbox/sandbox/internal/text"
)

// A Seed is a create's source, checked before anything is made on a service.
type Seed struct {
	source.Source
	Commit string // of a URL, known after Clone

	folder *source.Folder
	cloner *source.Cloner
	notes  []string
}

// OpenSeed refuses what no remote provider can do, and opens the source.
func OpenSeed(ctx context.Context, env hostenv.Env, provider string, req sandbox.CreateRequest) (*Seed, error) {
	if req.Builder == sandbox.BuilderBuiltin || req.Builder == sandbox.BuilderNixpacks {
		return nil, sandbox.Unsupported(provider, "--builder "+string(req.Builder))
	}
	if req.Rebuild {
		return nil, sandbox.Unsupported(provider, "--rebuild")
	}
	src, err := source.Parse(req.Source)
	if err != nil {
		return nil, err
	}
	s := &Seed{Source: src}
	if req.Builder != sandbox.BuilderNone {
		s.notes = []string{"the " + provider + " provider installs no dependencies"}
	}
	if src.IsFolder() {
		if s.folder, err = source.OpenFolder(ctx, env, src); err != nil {
			return nil, err
		}
		s.Commit, s.notes = s.folder.Commit(), append(s.notes, s.folder.Notes()...)
		return s, nil
	}
	ours, err := netconfig.FromEnv(env, req.CAFile)
	if err != nil {
		return nil, err
	}
	s.cloner, err = source.NewCloner(source.CloneRequest{Env: env, Source: src, Ref: req.Ref, Depth: req.Depth, SSHKey: req.SSHKey, Net: ours.TrustOnly()})
	return s, err
}

// Close releases a folder.
func (s *Seed) Close() {
	if s.folder != nil {
		_ = s.folder.Close() // it was only read
	}
}

// WriteTar streams a folder.
func (s *Seed) WriteTar(ctx context.Context, w io.Writer) error { return s.folder.WriteTar(ctx, w) }

// Clone fetches a URL into box's repository.
func (s *Seed) Clone(ctx context.Context, box Box, progress sandbox.Progress) error {
	stdout, stderr := &text.Log{}, &text.Log{Secrets: s.cloner.Secrets(), OnLine: progress.Line}
	code, err := box.task(ctx, "the clone", Job{Secret: s.cloner.Script(), Stdout: stdout, Stderr: stderr})
	if err != nil {
		return err
	}
	commit, notes, err := s.cloner.Result(code, stdout.Tail(), stderr.Tail())
	s.Commit, s.notes = commit, append(s.notes, notes...)
	return err
}

// Finish records the starting point for a diff, and returns what all remote
// creates report.
func (s *Seed) Finish(ctx context.Context, box Box) (sandbox.Created, error) {
	created := sandbox.Created{ID: box.ID, Notes: s.notes}
	log := &text.Log{}
	code, err := box.task(ctx, "recording the baseline", Job{Script: changes.Baseline, Stdout: log, Stderr: log})
	if code != 0 {
		created.Warnings = []string{"`sandbox diff` will not work: " + excerpt(log.Tail())}
	}
	return created, err
}

// Setup runs the user's --setup text, which must succeed.
func (b Box) Setup(ctx context.Context, script string, progress sandbox.Progress) error {
	return b.must(ctx, "--setup", Job{Script: "exec sh -c " + shell.Quote(script)}, progress)
}
