package docker

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/kept"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/shell"
	"github.com/sandbox/sandbox/mounts"
)

//go:embed swap.sh
var swapScript string

// apply gives the box the dependencies of the image. A container cannot change
// its image, so for a new one another container takes over the volumes.
func (s *syncing) apply(ctx context.Context, newImage bool) (err error) {
	if newImage {
		defer s.lock(ctx, s.ID)()
		if err := s.takeOver(ctx); err != nil {
			return errors.Join(err, s.giveBack(ctx))
		}
	}
	if err := s.lay(ctx); err != nil {
		return errors.Join(err, s.undo(context.WithoutCancel(ctx)), s.giveBack(ctx))
	}
	for _, o := range s.was.services {
		if newImage {
			err = errors.Join(err, s.engine.Remove(ctx, o.Ref))
		}
	}
	if newImage {
		err = errors.Join(err, s.engine.Replace(ctx, s.old.ID, s.ContainerID, s.engine.BoxName(s.ID)))
	}
	_, cleanErr := s.swap(context.WithoutCancel(ctx), kept.RecordManifests(s.plan)+"remove $aside")
	return errors.Join(err, cleanErr)
}

func (s *syncing) swap(ctx context.Context, commands string) (string, error) {
	// What the guest has left on PATH may be the very damage.
	return s.script(ctx, "PATH=/usr/bin:/bin:$PATH\n"+swapScript+commands)
}

func (s *syncing) takeOver(ctx context.Context) error {
	spec := s.spec(container.RoleBox)
	spec.Name = s.engine.BoxName(s.ID) + "-" + sandbox.NewID(sandbox.Docker)
	if home := s.old.VolumeAt(sandbox.HomeDir); home != "" {
		spec.Mounts = append(spec.Mounts, mounts.Volume(home, sandbox.HomeDir))
	}
	if _, err := s.copyServices(ctx, s.was.services); err != nil {
		return err
	}
	if err := s.createBoxFrom(ctx, spec); err != nil {
		return err
	}
	if _, err := s.engine.Stop(ctx, s.old.ID); err != nil {
		return err
	}
	return s.start(ctx)
}

// lay copies the dependencies, writes the manifests and builds the repository's own packages.
func (s *syncing) lay(ctx context.Context) error {
	s.req.Progress.Phase("Copying the dependencies")
	if _, err := s.swap(ctx, "put_aside || exit\n"+shell.Join(append([]string{"unpack_again"}, s.plan.Unpacked...)...)+"\n"+steps(s.plan.Link...)); err != nil {
		return fmt.Errorf("copying the dependencies: %w", err)
	}
	for _, e := range s.edits {
		if err := s.write(ctx, e.file, e.now); err != nil {
			return err
		}
	}
	return s.build(ctx, s.old.ID != s.ContainerID, "")
}

func (s *syncing) write(ctx context.Context, file string, data []byte) error {
	script := `cp -p "./$1" "./$1.sandbox-new" 2>/dev/null; cat >"./$1.sandbox-new" && mv -f "./$1.sandbox-new" "./$1"`
	if data == nil {
		script = `rm -f "./$1"`
	}
	if _, err := s.run(ctx, bytes.NewReader(data), shell.Script(script, file)...); err != nil {
		return fmt.Errorf("writing %s: %w", file, err)
	}
	return nil
}

// undo reverses lay. Starting the box again ends what a cancel left running in it.
func (s *syncing) undo(ctx context.Context) error {
	if _, err := s.engine.Stop(ctx, s.ContainerID); err != nil {
		return err
	}
	if err := s.engine.Start(ctx, s.ContainerID); err != nil {
		return err
	}
	_, err := s.swap(ctx, "put_back")
	for _, e := range s.edits {
		err = errors.Join(err, s.write(ctx, e.file, e.old))
	}
	return err
}

// giveBack removes what takeOver made, and starts the old box again with its services.
func (s *syncing) giveBack(ctx context.Context) (err error) {
	ctx = context.WithoutCancel(ctx)
	all, err := s.engine.Containers(ctx, s.ID)
	for _, o := range all {
		if slices.Contains(s.started, o.Ref) {
			err = errors.Join(err, s.engine.Remove(ctx, o.Ref))
		} else if o.IsBox() && o.Ref != s.old.ID {
			err = errors.Join(err, s.engine.Discard(ctx, o.Ref))
		}
	}
	if err == nil {
		_, err = s.wakeLocked(ctx, s.ID)
	}
	return err
}
