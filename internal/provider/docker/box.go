package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/egress"
	"github.com/sandbox/sandbox/internal/provider/docker/service"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/mounts"
)

// labels go on both the volume and the box, so that either can be listed alone.
func (c *creation) labels(settings sandbox.Settings) []string {
	encoded, _ := json.Marshal(settings) // plain data
	return []string{
		container.LabelName + "=" + c.name,
		container.LabelSource + "=" + c.origin,
		container.LabelCommit + "=" + c.commit,
		container.LabelSettings + "=" + string(encoded),
	}
}

func (c *creation) createVolume(ctx context.Context, settings sandbox.Settings) error {
	labels := c.labels(settings)
	// An owner may be killed while the volume has no box, before or after.
	if expires := cmp.Or(c.expires, container.ExpiryIn(c.plan.TTL)); settings.Owner != "" && !expires.IsZero() {
		labels = append(labels, container.LabelExpires+"="+expires.UTC().Format(time.RFC3339))
	}
	return c.engine.CreateVolume(ctx, c.id, container.RoleBox, c.made.VolumeName, labels...)
}

// spec describes a container that works on the repository.
func (c *creation) spec(role container.Role) container.Spec {
	return container.Spec{
		ID: c.id, Role: role, Image: c.made.Image, Limits: c.settings.Limits, Runtime: c.settings.Runtime,
		Workdir: sandbox.RepoDir, Mounts: []mounts.Mount{mounts.Volume(c.made.VolumeName, sandbox.RepoDir)},
	}
}

// startNewBox starts the first box of a sandbox, with its proxy and its services.
func (c *creation) startNewBox(ctx context.Context) error {
	if err := c.prepareServices(ctx); err != nil {
		return err
	}
	if err := c.share(ctx); err != nil {
		return err
	}
	c.expires = container.ExpiryIn(c.plan.TTL)
	if err := c.startProxy(ctx, parts{}); err != nil {
		return err
	}
	if err := c.createBox(ctx, c.boxSpec(c.freshEnv())); err != nil {
		return err
	}
	return c.start(ctx)
}

// freshEnv is the environment of a box that does not take another's.
func (c *creation) freshEnv() []string {
	if len(c.settings.Allow) > 0 {
		return c.plan.Net.BoxEnv(c.settings.Allow)
	}
	return c.deps.Offline
}

// startProxy starts the allowlist's, if there is one. It trusts what the proxy of the
// original does, if there is an original, and takes its place if that is the same sandbox.
func (c *creation) startProxy(ctx context.Context, original parts) error {
	if len(c.settings.Allow) == 0 {
		return nil
	}
	sidecar, err := c.sidecar(c.settings.Secrets)
	if err != nil {
		return err
	}
	for _, proxy := range original.proxies {
		if len(c.settings.Secrets) > 0 {
			sidecar.Supplies.Roots += egress.RootsOf(ctx, c.engine, proxy.Sandbox)
		}
		if proxy.Sandbox == c.id {
			if err := c.engine.Remove(ctx, proxy.Ref); err != nil {
				return err
			}
		}
	}
	return sidecar.Start(ctx, c.settings.Allow)
}

func (c *creation) boxSpec(env []string) container.Spec {
	spec := c.spec(container.RoleBox)
	spec.Labels, spec.Expires, spec.Stdin = c.labels(c.settings), c.expires, c.settings.Owner != ""
	spec.Env, spec.Aliases = slices.Concat(env, service.Env(c.settings.Services)), service.Aliases(c.settings.Services)
	if c.volumes != nil {
		spec.Mounts = c.volumes
	}
	if spec.Snapshot = c.plan.Resettable; spec.Snapshot {
		spec.Labels = append(spec.Labels, container.LabelSnapshot+"=1")
	}
	if len(c.settings.Allow) > 0 {
		egress.Join(&spec, c.settings.Secrets)
	}
	return spec
}

func (c *creation) createBox(ctx context.Context, spec container.Spec) error {
	spec.Progress = c.plan.Progress
	box, err := c.engine.Create(ctx, spec)
	c.made.ContainerID, c.made.Warnings = box.ID, append(c.made.Warnings, box.Warnings...)
	return err
}

func (c *creation) start(ctx context.Context) error {
	c.plan.Progress.Phase("Starting the box")
	err := c.engine.Start(ctx, c.made.ContainerID)
	if err == nil {
		c.provider.tether(c.id, c.made.ContainerID, c.settings.Owner, true)
	}
	if err == nil && len(c.settings.Allow) > 0 {
		err = egress.Verify(ctx, c.engine, c.made.ContainerID)
	}
	if err != nil {
		return err
	}
	return c.startServices(ctx)
}
