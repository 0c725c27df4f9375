package docker

import (
	"cmp"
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
	"github.com/sandbox/sandbox/internal/provider/provision"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/shell"
	"github.com/sandbox/sandbox/mounts"
)

// originalsDir is where a fork's helper has the volumes that it copies.
const originalsDir = "/original"

// Fork implements sandbox.Forker. The original is paused while its files are copied.
func (p *Provider) Fork(ctx context.Context, req sandbox.ForkRequest) (sandbox.Created, error) {
	found, original, err := p.inspect(ctx, req.ID)
	switch {
	case err != nil:
		return sandbox.Created{}, err
	case found.box.Expired() && req.TTL == 0:
		return sandbox.Created{}, p.expiredError(req.ID, found.box.ExpiresAt())
	case original.VolumeAt(sandbox.RepoDir) == "":
		return sandbox.Created{}, fmt.Errorf("sandbox '%s' has no repository to fork", req.ID)
	}
	c, err := p.creationLike(found.box, sandbox.NewID(sandbox.Docker), "", req.Progress)
	if err != nil {
		return sandbox.Created{}, err
	}
	// The fork runs on the image's id, in case the name has moved on.
	c.name, c.made.Image, c.expires = req.Name, original.Image, cmp.Or(container.ExpiryIn(req.TTL), found.box.ExpiresAt())
	if !p.owns(c.settings.Owner) {
		c.settings.Owner = ""
	}
	if err := c.fork(ctx, found, original); err != nil {
		return sandbox.Created{}, errors.Join(err, p.engine.Teardown(ctx, c.id).Err())
	}
	c.made.Image, c.made.Warnings = original.Config.Image, slices.Concat(c.settings.Warnings(), c.made.Warnings)
	return c.made, nil
}

func (c *creation) fork(ctx context.Context, of parts, original container.Info) error {
	if err := c.createVolume(ctx, c.settings); err != nil {
		return err
	}
	if err := c.startProxy(ctx, of); err != nil {
		return err
	}
	data, err := c.copyServices(ctx, of.services)
	if err != nil {
		return err
	}
	if err := c.createBox(ctx, c.boxSpec(original.EnvWithoutProxies())); err != nil {
		return err
	}
	err = c.provider.whilePaused(ctx, of.box.Sandbox, func() error {
		if err := c.copyVolumes(ctx, original); err != nil {
			return fmt.Errorf("copying the files: %w", err)
		}
		for i, volume := range data {
			if err := c.copyInto(ctx, volumeCopy{sandbox.HomeDir, volume, c.services[i].Mounts[0].Source}); err != nil {
				return fmt.Errorf("copying a service's data: %w", err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.finish(ctx, func() error {
		if err := c.start(ctx); err != nil {
			return err
		}
		_, err := c.box().Run(ctx, provision.SystemPath+"rm -rf "+path.Join(sandbox.HomeDir, wire.JobsDir))
		return err
	})
}

// A volumeCopy is a volume to fill from another, and the folder that both are made for.
type volumeCopy struct{ dir, from, to string }

func (c *creation) copyVolumes(ctx context.Context, original container.Info) error {
	c.plan.Progress.Phase("Copying the files")
	box, err := c.engine.Inspect(ctx, c.made.ContainerID)
	if err != nil {
		return err
	}
	var copies []volumeCopy
	for _, dir := range []string{sandbox.RepoDir, sandbox.HomeDir} {
		if from := original.VolumeAt(dir); from != "" {
			copies = append(copies, volumeCopy{dir, from, box.VolumeAt(dir)})
		}
	}
	return c.copyInto(ctx, copies...)
}

// copyInto fills volumes in a helper, in which nothing of the guest's runs.
func (c *creation) copyInto(ctx context.Context, copies ...volumeCopy) (err error) {
	spec := container.Spec{ID: c.id, Role: container.RoleCopy, Image: c.made.Image, NoHome: true, Runtime: c.plan.Runtime}
	var dirs []string
	for _, v := range copies {
		dirs = append(dirs, v.dir)
		spec.Mounts = append(spec.Mounts, mounts.Volume(v.to, v.dir), readOnly(v.from, originalsDir+v.dir))
	}
	spec.Command = shell.Script(`for dir; do cp -a "`+originalsDir+`$dir/." "$dir" || exit; done`, dirs...)
	helper, err := c.engine.Create(ctx, spec)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.engine.Remove(ctx, helper.ID)) }()
	quiet := dockerexec.Command{Timeout: sandbox.DefaultExecTimeout, Stderr: io.Discard, MaxBytes: dockerexec.Unlimited}
	result := c.engine.Attach(ctx, helper.ID, quiet)
	if result.KilledBy != "" {
		return result.Err()
	}
	switch code, err := c.engine.ExitCode(ctx, helper.ID); {
	case err != nil:
		return errors.Join(result.Err(), err)
	case code == 0:
		return nil
	}
	// The engine is slower and rounds times to seconds, but it can read what the guest's user cannot.
	// It locks a container for the length of a copy, so the other end is a second one.
	receiver, err := c.engine.Create(ctx, spec)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.engine.Remove(ctx, receiver.ID)) }()
	for _, dir := range dirs {
		err := archive.Pipe(
			func(w io.Writer) error { return c.engine.CopyOut(ctx, helper.ID, originalsDir+dir+"/.", w) },
			func(r io.Reader) error { return c.engine.CopyIn(ctx, receiver.ID, dir, r) })
		if err != nil {
			return err
		}
	}
	return nil
}
