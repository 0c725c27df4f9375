package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/egress"
	"github.com/sandbox/sandbox/internal/guest"
	"github.com/sandbox/sandbox/internal/provider/docker/service"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/mounts"
)

// labels go on both the volume and the box, so that either can be listed alone.
func (c *creation) labels() []string {
	settings, _ := json.Marshal(c.req.Settings) // plain data
	return []string{
		container.LabelName + "=" + c.req.Name,
		container.LabelSource + "=" + c.origin,
		container.LabelCommit + "=" + c.commit,
		container.LabelSettings + "=" + string(settings),
	}
}

func (c *creation) createVolume(ctx context.Context) error {
	labels := c.labels()
	// An owner may be killed while the volume has no box, before or after.
	if expires := cmp.Or(c.expires, container.ExpiryIn(c.req.TTL)); c.req.Owner != "" && !expires.IsZero() {
		labels = append(labels, container.LabelExpires+"="+expires.UTC().Format(time.RFC3339))
	}
	return c.engine.CreateVolume(ctx, c.ID, container.RoleBox, c.VolumeName, labels...)
}

// spec describes a container that works on the repository.
func (c *creation) spec(role container.Role) container.Spec {
	return container.Spec{
		ID: c.ID, Role: role, Image: c.Image, Workdir: sandbox.RepoDir, Limits: c.req.Limits, Runtime: c.req.Runtime,
		Mounts: []mounts.Mount{mounts.Volume(c.VolumeName, sandbox.RepoDir)},
	}
}

func (c *creation) createBox(ctx context.Context) error {
	if err := c.prepareServices(ctx); err != nil {
		return err
	}
	c.expires, c.req.AsOf = container.ExpiryIn(c.req.TTL), c.asOf
	if err := c.startProxy(ctx, ""); err != nil {
		return err
	}
	return c.createBoxFrom(ctx, c.spec(container.RoleBox))
}

// startProxy starts the allowlist's, if there is one. It trusts roots too.
func (c *creation) startProxy(ctx context.Context, roots string) error {
	if len(c.req.Allow) == 0 {
		return nil
	}
	sidecar, err := c.sidecar(c.req.Secrets)
	if err != nil {
		return err
	}
	sidecar.Supplies.Roots += roots
	return sidecar.Start(ctx, c.req.Allow)
}

func (c *creation) createBoxFrom(ctx context.Context, spec container.Spec) error {
	spec.Labels, spec.Expires, spec.Stdin = c.labels(), c.expires, c.req.Owner != ""
	spec.Env, spec.Aliases = append(spec.Env, service.Env(c.req.Services)...), service.Aliases(c.req.Services)
	if len(c.req.Allow) == 0 {
		spec.Env = append(spec.Env, c.plan.Offline...)
	} else {
		spec.Env = append(spec.Env, c.net.BoxEnv(c.req.Allow)...)
		egress.Join(&spec, c.req.Secrets)
	}
	var err error
	if spec.Init, err = c.initProgram(ctx); err != nil {
		return err
	}
	box, err := c.engine.Create(ctx, spec)
	c.ContainerID, c.Warnings = box.ID, append(c.Warnings, box.Warnings...)
	return err
}

// initProgram is nil if a build carries none and cannot compile it. The default
// disk limit is not worth pulling a compiler for, and one that was asked for is.
func (c *creation) initProgram(ctx context.Context) ([]byte, error) {
	builder := guest.Builder{Engine: c.engine, Images: c.images, ID: c.ID, HostOnly: c.req.Limits.Disk == 0}
	program, err := builder.Executable(ctx, guest.Agent())
	if err != nil && builder.HostOnly && ctx.Err() == nil {
		c.Warnings = append(c.Warnings, "the box has no disk limit, since this build needs Go on PATH to compile "+
			"the program that keeps it; use a release, or pass --disk")
		return nil, nil
	}
	return program, err
}

func (c *creation) start(ctx context.Context) error {
	c.req.Progress.Phase("Starting the box")
	err := c.engine.Start(ctx, c.ContainerID)
	if err == nil {
		c.tether(c.ID, c.ContainerID, c.req.Owner, true)
	}
	if err == nil && len(c.req.Allow) > 0 {
		err = egress.Verify(ctx, c.engine, c.ContainerID)
	}
	if err != nil {
		return err
	}
	return c.startServices(ctx)
}
