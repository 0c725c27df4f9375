// Package egress gives a box with no network one way out: an allowlist proxy in
// a sidecar, reached through a unix socket in a volume.
package egress

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/guest/proxy"
	"github.com/sandbox/sandbox/internal/guest/wire"
	"github.com/sandbox/sandbox/internal/host/netconfig"
	"github.com/sandbox/sandbox/internal/image"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/mounts"
)

const verifyTimeout = time.Minute

var sidecarLimits = sandbox.Limits{Memory: 256 << 20, CPUs: 1, Pids: 128}

// A Sidecar describes the proxy of one sandbox.
type Sidecar struct {
	Engine   *container.Engine
	Images   *image.Store
	ID       string
	Supplies Supplies
	Expires  time.Time // of the box; zero for never
	Progress sandbox.Progress
}

// Start starts a sidecar that enforces an allowlist. The box is created
// afterwards, because the TypeScript tool execs into a sandbox's newest
// container. All that Start makes carries the ID, so the teardown removes it.
func (s Sidecar) Start(ctx context.Context, rules []string) error {
	s.Progress.Phase("Starting the allowlist proxy")
	spec := container.Spec{Role: container.RoleProxy, Name: sidecarName(s.Engine, s.ID)}
	spec.Mounts = []mounts.Mount{mounts.Volume(volumeName(s.ID), proxy.Dir)}
	if !s.Expires.IsZero() {
		rules = append([]string{proxy.Until + s.Expires.UTC().Format(time.RFC3339)}, rules...)
	}
	if err := s.start(ctx, spec, proxy.Serve, rules); err != nil {
		return fmt.Errorf("starting the allowlist proxy: %w", err)
	}
	return nil
}

func (s Sidecar) start(ctx context.Context, spec container.Spec, mode string, args []string) error {
	// It is not the box's image, whose variables and files the repository has a say in.
	name := fmt.Sprintf("egress-proxy-%.6x", sha256.Sum256([]byte(s.Engine.Namespace)))
	ref, err := s.Images.Scratch(ctx, name, writeRoot)
	if err != nil {
		return err
	}
	if s.Supplies.Needed() {
		args = append([]string{proxy.Supplied}, args...)
	}
	spec.ID, spec.Image, spec.NoHome, spec.Limits, spec.Online = s.ID, ref, true, sidecarLimits, true
	spec.Command = append([]string{proxy.Launcher, mode}, args...)
	spec.ProgramDir, spec.Progress = proxy.Dir, s.Progress
	sidecar, err := s.Engine.Create(ctx, spec)
	if err == nil {
		err = s.Engine.Start(ctx, sidecar.ID)
	}
	if err != nil || !s.Supplies.Needed() {
		return err
	}
	return s.supply(ctx, sidecar.ID, proxy.Launcher)
}

// writeRoot writes the sidecar's whole file system as a tar. The engine fills
// the volume from it, owners included, so only the state can ever be written.
func writeRoot(w io.Writer) error {
	root := tar.NewWriter(w)
	for _, dir := range []tar.Header{
		{Name: "/run", Mode: 0o755}, {Name: proxy.Dir, Mode: 0o755},
		{Name: proxy.StateDir, Mode: 0o755, Uid: wire.GuestUID, Gid: wire.GuestUID},
		// From the second start on, the engine gives a tmpfs the mode of its mount point.
		{Name: "/tmp", Mode: 0o1777},
	} {
		dir.Typeflag, dir.Name = tar.TypeDir, dir.Name[1:]+"/"
		if err := root.WriteHeader(&dir); err != nil {
			return err
		}
	}
	return root.Close()
}

// Join adds to a box what it needs to reach its sandbox's sidecar, and a
// placeholder for each of the secrets, which are NAME@HOST.
func Join(box *container.Spec, secrets []string) {
	box.Mounts = append(box.Mounts, clientMount(volumeName(box.ID)))
	box.Env = append(box.Env, netconfig.ProxyEnv(proxy.RelayAddr)...)
	if len(secrets) > 0 {
		box.Env = append(box.Env, netconfig.BundleEnv(proxy.BundlePath)...)
	}
	for _, secret := range secrets {
		name, _, _ := strings.Cut(secret, "@")
		box.Env = append(box.Env, name+"="+proxy.Placeholder(name))
	}
}

func volumeName(id string) string { return "ca-sbx-egress-" + id }

func clientMount(volume string) mounts.Mount {
	return mounts.Mount{Type: mounts.TypeVolume, Source: volume, Target: proxy.Dir, ReadOnly: true, NoCopy: true}
}

// Verify checks, from inside a running box, that its proxy answers.
func Verify(ctx context.Context, engine *container.Engine, box string) error {
	var said strings.Builder
	err := engine.Exec(ctx, box, sandbox.ExecRequest{
		Argv: []string{proxy.Launcher, proxy.Await}, Stderr: &said, Timeout: verifyTimeout,
		MaxBytes: 1 << 16, Housekeeping: true,
	}).Err()
	if err != nil {
		return fmt.Errorf("the allowlist proxy does not work: %w %s", err, strings.TrimSpace(said.String()))
	}
	return nil
}

func sidecarName(engine *container.Engine, id string) string { return engine.BoxName(id) + "-proxy" }
