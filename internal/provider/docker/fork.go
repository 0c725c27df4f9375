package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/guest/wire"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/shell"
	"github.com/sandbox/sandbox/mounts"
)

// originalsDir is where a fork's helper has the volumes that it copies.
const originalsDir = "/original"

// Fork implements sandbox.Forker. The original goes on running, so a file that
// it is writing may be caught half way.
func (p *Provider) Fork(ctx context.Context, req sandbox.ForkRequest) (sandbox.Created, error) {
	found, err := p.find(ctx, req.ID)
	if err != nil {
		return sandbox.Created{}, err
	}
	if found.box.Expired() && req.TTL == 0 {
		return sandbox.Created{}, expiredError(req.ID, found.box.ExpiresAt())
	}
	original, err := p.engine.Inspect(ctx, found.box.Ref)
	if err != nil {
		return sandbox.Created{}, err
	}
	if original.VolumeAt(sandbox.RepoDir) == "" {
		return sandbox.Created{}, fmt.Errorf("sandbox '%s' has no repository to fork", req.ID)
	}
	id := sandbox.NewID(sandbox.Docker)
	c := &creation{
		Provider: p, Created: sandbox.Created{ID: id, VolumeName: container.VolumeName(id), Image: original.Image},
		req:    sandbox.CreateRequest{Name: req.Name, Settings: settingsOf(found.box), Progress: req.Progress},
		origin: found.box.Source, commit: found.box.Commit, expires: found.box.ExpiresAt(),
	}
	if req.TTL > 0 {
		c.expires = container.ExpiryIn(req.TTL)
	}
	if err := c.fork(ctx, original); err != nil {
		return sandbox.Created{}, errors.Join(err, p.engine.Teardown(ctx, id).Err())
	}
	// The fork runs on the image's id, in case the name has moved on.
	c.Image, c.Warnings = original.Config.Image, slices.Concat(c.req.Warnings(), c.Warnings)
	return c.Created, nil
}

func (c *creation) fork(ctx context.Context, original container.Info) error {
	if err := c.createVolume(ctx); err != nil {
		return err
	}
	spec := c.spec(container.RoleBox)
	spec.Env = original.EnvWithoutProxies()
	if err := c.createBoxFrom(ctx, spec); err != nil {
		return err
	}
	if err := c.copyVolumes(ctx, original); err != nil {
		return fmt.Errorf("copying the files: %w", err)
	}
	return c.finish(ctx, func() error {
		if err := c.start(ctx); err != nil {
			return err
		}
		_, err := c.run(ctx, nil, shell.Script(`rm -rf "$1"`, path.Join(sandbox.HomeDir, wire.JobsDir))...)
		return err
	})
}

// copyVolumes fills the new box's volumes in a helper, in which nothing of the guest's runs.
func (c *creation) copyVolumes(ctx context.Context, original container.Info) (err error) {
	c.req.Progress.Phase("Copying the files")
	box, err := c.engine.Inspect(ctx, c.ContainerID)
	if err != nil {
		return err
	}
	spec := container.Spec{ID: c.ID, Role: container.RoleCopy, Image: c.Image, NoHome: true}
	var dirs []string
	for _, dir := range []string{sandbox.RepoDir, sandbox.HomeDir} {
		if from := original.VolumeAt(dir); from != "" {
			dirs = append(dirs, dir)
			spec.Mounts = append(spec.Mounts, mounts.Volume(box.VolumeAt(dir), dir),
				mounts.Mount{Type: mounts.TypeVolume, Source: from, Target: originalsDir + dir, ReadOnly: true, NoCopy: true})
		}
	}
	spec.Command = shell.Script(`for dir; do cp -a "`+originalsDir+`$dir/." "$dir" || exit; done`, dirs...)
	helper, err := c.engine.Create(ctx, spec)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.engine.Remove(ctx, helper.ID)) }()
	result := c.engine.Attach(ctx, helper.ID, dockerexec.Command{Timeout: sandbox.DefaultExecTimeout, Stderr: io.Discard, MaxBytes: dockerexec.Unlimited})
	if result.Code == 0 || result.KilledBy != "" {
		return result.Err()
	}
	// The engine is slower and rounds times to seconds, but it can read what the guest's user cannot.
	for _, dir := range dirs {
		err := archive.Pipe(
			func(w io.Writer) error { return c.engine.CopyOut(ctx, helper.ID, originalsDir+dir+"/.", w) },
			func(r io.Reader) error { return c.engine.CopyIn(ctx, c.ContainerID, dir, r) })
		if err != nil {
			return err
		}
	}
	return nil
}
