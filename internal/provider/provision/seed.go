// Package provision is what a create is made of on a provider that installs nothing:
// refusing options, bringing the source in, and recording where it started.
package provision

import (
	"context"
	"io"

	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/host/netconfig"
	"github.com/sandbox/sandbox/internal/provider/provision/changes"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/source"
	"github.com/sandbox/sandbox/internal/text"
)

// A Script is shell text of ours, to run in a sandbox's repository.
type Script struct {
	Work           string // its name in messages
	Text           string
	Clones         bool // it needs the network, and Text may hold a credential
	Stdout, Stderr io.Writer
}

// A Shell runs a script in one sandbox. Being ended is an error.
type Shell func(ctx context.Context, script Script) (code int, err error)

// A Seed is a create's source, checked before anything is made.
type Seed struct {
	source.Source
	Commit string // of a URL, known after Clone
	Notes  []string

	folder   *source.Folder
	cloner   *source.Cloner
	progress sandbox.Progress
}

// Open opens the source of a request to provider.
func Open(ctx context.Context, env hostenv.Env, provider string, req sandbox.CreateRequest) (*Seed, error) {
	src, err := source.Parse(req.Source)
	if err != nil {
		return nil, err
	}
	s := &Seed{Source: src, progress: req.Progress}
	if src.IsFolder() {
		if req.Ref != "" || req.Depth != nil {
			return nil, sandbox.Unsupported(provider, "--ref or --depth with a folder")
		}
		if s.folder, err = source.OpenFolder(ctx, env, src); err != nil {
			return nil, err
		}
		s.Commit, s.Notes = s.folder.Commit(), s.folder.Notes()
		return s, nil
	}
	way, err := netconfig.FromEnv(env, req.CAFile)
	if err != nil {
		return nil, err
	}
	if provider == sandbox.Local {
		s.Notes = way.Notes()
	} else {
		way = way.TrustOnly() // this machine's proxy is of no use elsewhere
	}
	s.cloner, err = source.NewCloner(source.CloneRequest{Env: env, Source: src, Ref: req.Ref, Depth: req.Depth, SSHKey: req.SSHKey, Net: way})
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

// Clone fetches a URL into a sandbox's empty repository.
func (s *Seed) Clone(ctx context.Context, run Shell) error {
	stdout, stderr := &text.Log{}, &text.Log{Secrets: s.cloner.Secrets(), OnLine: s.progress.Line}
	code, err := run(ctx, Script{Work: "cannot clone " + s.String(), Text: s.cloner.Script(), Clones: true, Stdout: stdout, Stderr: stderr})
	if err != nil {
		return err
	}
	commit, notes, err := s.cloner.Result(code, stdout.Tail(), stderr.Tail())
	s.Commit, s.Notes = commit, append(s.Notes, notes...)
	return err
}

// Finish records the starting point for a diff, and returns the result of the
// create, with the provider's own notes first.
func (s *Seed) Finish(ctx context.Context, id string, run Shell, notes ...string) (sandbox.Created, error) {
	s.progress.Phase("Recording the starting point")
	created, log := sandbox.Created{ID: id, Notes: append(notes, s.Notes...)}, &text.Log{OnLine: s.progress.Line}
	script := changes.Baseline + " || exit\n" + changes.Save + "\n" + changes.SaveExcludes
	code, err := run(ctx, Script{Work: "cannot record the starting point", Text: script, Stdout: io.Discard, Stderr: log})
	if code != 0 {
		created.Warnings = []string{"git cannot read this repository, so `sandbox diff` may not work: " + log.Tail()}
	}
	return created, err
}
