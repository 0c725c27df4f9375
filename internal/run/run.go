// Package run runs one command in a sandbox that is made for it and removed
// after it: a container, or, where Docker is not available, a local folder
// behind an integrity gate and a confirmation gate.
package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/provider/local"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// contextVariable tells the command where the context is, which is not
// /context when nothing confines it.
const contextVariable = "CA_SANDBOX_CONTEXT"

// Request is one call. Its paths are the host's, and may be empty.
type Request struct {
	sandbox.ExecRequest // Run chooses the ID; a relative Workdir starts at the workspace

	Image                         string
	Workspace, Out, Context, Sums string
	RequireDocker, Yes            bool

	// Confirm asks the user, unless Yes is set. Nil refuses.
	Confirm func(ctx context.Context, description string) error

	Warn     func(line string) // for what is owed on stderr
	Progress sandbox.Progress  // hears of an image that has to be made
	OnImage  func(ok bool)     // ends that progress, before the command has any output
}

func (r Request) warnSkipped(skipped []string) {
	for _, line := range skipped {
		r.Warn("skipped " + line)
	}
}

// Result is a command that was run.
type Result struct {
	sandbox.Outcome
	ID              string
	Duration        time.Duration
	DockerIsolation bool
}

// A site is where a call happens.
type site interface {
	ID() string
	// Path is the command's name for local.WorkspaceDir or local.ContextDir.
	Path(dir string) string
	prepare(ctx context.Context, req Request, in *inputs) error
	Exec(ctx context.Context, req sandbox.ExecRequest) (sandbox.Outcome, error)
	CopyOut(ctx context.Context, w io.Writer) error
	// Remove outlives a cancel of ctx.
	Remove(ctx context.Context) sandbox.Teardown
}

// Run makes a sandbox, runs the command at most once, and removes the sandbox.
// If copying out or removing fails, there is both a result and an error.
func Run(ctx context.Context, engine *container.Engine, req Request) (*Result, error) {
	var in inputs
	defer in.close()
	if err := in.open(req); err != nil {
		return nil, err
	}
	noDocker, err := detect(ctx, engine, req)
	if err != nil {
		return nil, err
	}
	var at site = newContainerSite(engine)
	if noDocker != nil {
		if at, err = newFolderSite(ctx, engine, req, &in, noDocker); err != nil {
			return nil, err
		}
	}
	result, err := call(ctx, at, req, &in)
	if result != nil {
		result.DockerIsolation = noDocker == nil
	}
	return result, errors.Join(err, at.Remove(ctx).Err())
}

// detect returns the reason to fall back, if there is one. It is the only
// place that decides so: nothing that fails later leads to a weaker profile.
func detect(ctx context.Context, engine *container.Engine, req Request) (noDocker *dockerexec.UnavailableError, err error) {
	_, err = engine.Docker.Detect(ctx)
	if !req.RequireDocker && errors.As(err, &noDocker) {
		return noDocker, nil
	}
	return nil, err
}

func call(ctx context.Context, at site, req Request, in *inputs) (*Result, error) {
	if err := at.prepare(ctx, req, in); err != nil {
		return nil, err
	}
	command := req.ExecRequest
	command.ID = at.ID()
	command.Env = append([]string{contextVariable + "=" + at.Path(local.ContextDir)}, req.Env...)
	began := time.Now()
	outcome, err := at.Exec(ctx, command)
	if err != nil {
		return nil, err
	}
	result := &Result{Outcome: outcome, ID: at.ID(), Duration: time.Since(began)}
	if req.Out == "" || outcome.KilledBy == dockerexec.Abort {
		return result, nil
	}
	err = archive.Pipe(func(w io.Writer) error { return at.CopyOut(ctx, w) }, func(r io.Reader) error {
		skipped, err := archive.ExtractPath(ctx, r, ".", req.Out)
		req.warnSkipped(skipped)
		return err
	})
	if err != nil {
		err = fmt.Errorf("the command ran, but its workspace was not copied to %q: %w", req.Out, err)
	}
	return result, err
}
