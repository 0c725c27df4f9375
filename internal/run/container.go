package run

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/image"
	"github.com/sandbox/sandbox/internal/provider/local"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/mounts"
)

const (
	// copyAllowance is how much longer than its command the container may live.
	copyAllowance = 30 * time.Minute

	startHint = "check that the image has a /bin/sh, and the engine with `sandbox doctor`"
)

// A containerSite is the Docker profile.
type containerSite struct {
	engine *container.Engine
	id     string
	box    container.Container
	filler container.Container // never started: docker will not copy into a read-only mount
}

func (s *containerSite) ID() string             { return s.id }
func (s *containerSite) Path(dir string) string { return dir }

func (s *containerSite) prepare(ctx context.Context, req Request, in *inputs) error {
	ref, err := s.image(ctx, req)
	if err != nil {
		return err
	}
	spec := container.Spec{
		ID: s.id, Role: container.RoleRun, Image: ref, Limits: limits, NoHome: true,
		Workdir: local.WorkspaceDir, Mounts: []mounts.Mount{mounts.Volume("", local.WorkspaceDir)},
		Expires: container.ExpiryIn(req.Timeout + copyAllowance), Runtime: s.engine.Runtime,
	}
	if in.context != nil {
		volume := mounts.Volume("ca-sbx-context-"+s.id, local.ContextDir)
		volume.NoCopy = true // nothing of the image's may join the checked files
		s.filler, err = s.engine.Create(ctx, container.Spec{
			ID: s.id, Role: container.RoleCopy, Image: ref, Limits: limits, NoHome: true, Mounts: []mounts.Mount{volume},
			Command: container.NeverStarted,
		})
		if err != nil {
			return err
		}
		volume.ReadOnly = true
		spec.Mounts = append(spec.Mounts, volume)
	}
	s.box, err = s.engine.Create(ctx, spec)
	if req.warnAll(s.box.Warnings); err != nil {
		return err
	}
	return in.copyTo(ctx, func(dir string, r io.Reader) error {
		if dir == local.ContextDir {
			return s.engine.CopyIn(ctx, s.filler.ID, dir, r)
		}
		return s.engine.CopyIn(ctx, s.box.ID, dir, r)
	})
}

// image lets the host base stand in for the default image, and for no other.
func (s *containerSite) image(ctx context.Context, req Request) (ref string, err error) {
	store, err := image.NewStore(s.engine)
	if err != nil {
		return "", err
	}
	var fallback []stack.Runtime
	if req.Image == "" {
		fallback = []stack.Runtime{}
		if _, err := s.engine.Env.LookPath("node"); err == nil {
			fallback = append(fallback, stack.Runtime{Stack: stack.Node, Version: defaultNode})
		}
	}
	progress := sandbox.Progress{To: req.Progress}
	named, err := store.Named(ctx, s.id, cmp.Or(req.Image, DefaultImage), fallback, progress)
	progress.End(err == nil) // before the command has any output
	req.warnAll(named.Warnings)
	return named.Ref, err
}

// CopyOut first ends a command that could still be writing.
func (s *containerSite) CopyOut(ctx context.Context, w io.Writer) error {
	if _, err := s.engine.Stop(ctx, s.box.ID); err != nil {
		return err
	}
	return s.engine.CopyOut(ctx, s.box.ID, local.WorkspaceDir+"/.", w)
}

// Remove goes straight for the containers that it knows. The teardown finds
// whatever that leaves, and verifies.
func (s *containerSite) Remove(ctx context.Context) sandbox.Teardown {
	known := slices.DeleteFunc([]string{s.box.ID, s.filler.ID}, func(id string) bool { return id == "" })
	if len(known) > 0 {
		_ = s.engine.Remove(ctx, known...)
	}
	return s.engine.Teardown(ctx, s.id)
}

func (s *containerSite) Exec(ctx context.Context, req sandbox.ExecRequest) (sandbox.Outcome, error) {
	if err := s.engine.Start(ctx, s.box.ID); err != nil {
		return sandbox.Outcome{}, sandbox.WithHint(fmt.Errorf("the command could not be started: %w", err), startHint)
	}
	x := s.engine.Exec(ctx, s.box.ID, req)
	switch {
	case x.StreamErr != nil:
		return sandbox.Outcome{}, x.StreamErr
	case x.KilledBy != "":
		x.Notice = fmt.Sprintf("removing the container, and the command with it (%s).", x.KilledBy)
	case !x.Released:
		return x.Outcome, sandbox.WithHint(fmt.Errorf("the command could not be started: %w", x.Err()), startHint)
	case !x.Ended && s.engine.Explain(ctx, &x) != nil:
		return s.explain(ctx)
	case x.DiskExceeded:
		x.Notice = "the disk limit ended the command."
	}
	return x.Outcome, nil
}

// explain asks the engine about a command whose end was not reported.
func (s *containerSite) explain(ctx context.Context) (sandbox.Outcome, error) {
	info, err := s.engine.Inspect(context.WithoutCancel(ctx), s.box.ID)
	if err != nil || info.State.Running || !info.State.OOMKilled {
		return sandbox.Outcome{}, sandbox.WithHint(container.ErrLost, "check the engine with `sandbox doctor`")
	}
	return sandbox.Outcome{ExitCode: info.State.ExitCode, OOMKilled: true}, nil
}
