package docker

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/provider/provision/kept"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/shell"
	"github.com/sandbox/sandbox/mounts"
)

//go:embed swap.sh
var swapScript string

// apply gives the box the dependencies of the image. A container cannot change
// its image, so for a new one another container takes over the volumes.
func (s *syncing) apply(ctx context.Context, newImage bool) (err error) {
	unedited, err := s.uneditedScript(ctx)
	if err != nil {
		return err
	}
	if newImage {
		// Asking first spares the box's processes, if the answer is no.
		if _, err := s.swap(ctx, unedited); err != nil {
			return whyNot(err)
		}
		defer s.lock(ctx, s.ID)()
		if err := s.takeOver(ctx, s.spec(container.RoleBox)); err != nil {
			return errors.Join(err, s.giveBack(ctx))
		}
	}
	if _, err := s.swap(ctx, unedited); err != nil {
		return errors.Join(whyNot(err), s.giveBack(ctx))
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
	_, cleanErr := s.swap(context.WithoutCancel(ctx), "remove $aside")
	return errors.Join(err, cleanErr)
}

func (s *syncing) swap(ctx context.Context, commands string) (string, error) {
	// What the guest has left on PATH may be the very damage.
	return s.script(ctx, "PATH=/usr/bin:/bin:$PATH\n"+swapScript+commands)
}

func (s *syncing) takeOver(ctx context.Context, spec container.Spec) error {
	spec.Name = s.engine.BoxName(s.ID) + "-" + sandbox.NewID(sandbox.Docker)
	if home := s.old.VolumeAt(sandbox.HomeDir); home != "" {
		spec.Mounts = append(spec.Mounts, mounts.Volume(home, sandbox.HomeDir))
	}
	if _, err := s.copyServices(ctx, s.was.services); err != nil {
		return err
	}
	// With the old one stopped, any command after a SIGKILL goes through wake, which settles the swap.
	if _, err := s.engine.Stop(ctx, s.old.ID); err != nil {
		return err
	}
	if err := s.createBoxFrom(ctx, spec); err != nil {
		return err
	}
	return s.start(ctx)
}

// editedCode is the exit code of swap.sh for a file that has changed since it was read.
const editedCode = 93

func digest(data []byte) string {
	if data == nil {
		return "absent"
	}
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// uneditedScript fails if a manifest has changed since the install read it.
func (s *syncing) uneditedScript(ctx context.Context) (string, error) {
	var script strings.Builder
	for _, e := range s.edits {
		fmt.Fprintln(&script, shell.Join("unedited", e.file, digest(e.old)))
	}
	var others []string
	for _, f := range s.plan.Manifests {
		if !slices.ContainsFunc(s.edits, func(e edit) bool { return e.file == f.Path }) {
			others = append(others, f.Path)
		}
	}
	files, err := s.tree.Read(ctx, others)
	for _, f := range files {
		if !f.Link {
			fmt.Fprintln(&script, shell.Join("unedited", f.Path, digest(f.Data)))
		}
	}
	return script.String(), err
}

func whyNot(err error) error {
	if failed := (*scriptError)(nil); errors.As(err, &failed) && failed.code == editedCode {
		return sandbox.WithHint(fmt.Errorf("%s was edited during the install, so the box's files are left as they are", failed.log),
			"run the command again")
	}
	return err
}

// lay writes the manifests, copies the dependencies and builds the repository's own packages.
func (s *syncing) lay(ctx context.Context) error {
	s.req.Progress.Phase("Copying the dependencies")
	if _, err := s.swap(ctx, "put_aside"); err != nil {
		return fmt.Errorf("putting the old dependencies aside: %w", err)
	}
	for i, e := range s.edits {
		argv := shell.Script(swapScript+`rewrite "$@"`, e.file, digest(e.old), digest(e.now), strconv.Itoa(i))
		if _, err := s.run(ctx, bytes.NewReader(e.now), argv...); err != nil {
			return fmt.Errorf("writing %s: %w", e.file, whyNot(err))
		}
	}
	if _, err := s.swap(ctx, shell.Join(append([]string{"unpack_again"}, s.plan.Unpacked...)...)+"\n"+steps(s.plan.Link...)); err != nil {
		return fmt.Errorf("copying the dependencies: %w", err)
	}
	if err := s.build(ctx, s.old.ID != s.ContainerID, ""); err != nil {
		return err
	}
	_, err := s.swap(context.WithoutCancel(ctx), kept.RecordManifests(s.plan)+"echo "+s.ContainerID+" >"+readyFile)
	return err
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
