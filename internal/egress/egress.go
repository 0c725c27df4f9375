// Package egress gives a box with no network one way out: an allowlist proxy in
// a sidecar, reached through a unix socket in a volume.
package egress

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/guest"
	"github.com/sandbox/sandbox/internal/guest/proxy"
	"github.com/sandbox/sandbox/internal/host/netconfig"
	"github.com/sandbox/sandbox/internal/image"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/mounts"
)

// entry is the first argument that makes one of our executables act as the
// proxy's program.
const entry = "__egress"

const verifyTimeout = time.Minute

var sidecarLimits = sandbox.Limits{Memory: 256 << 20, CPUs: 1, Pids: 128}

// selfServes means that our executable can act as the proxy's program. Under the
// library it is someone else's, and must never be put in a container.
var selfServes atomic.Bool

// Main runs the proxy's program if args ask for it. A binary that calls it before
// anything else is itself the proxy where it can be, so nothing is compiled.
func Main(args []string) (code int, ok bool) {
	selfServes.Store(true)
	if len(args) == 0 || args[0] != entry {
		return 0, false
	}
	return proxy.Main(args[1:]), true
}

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
	spec := container.Spec{Role: container.RoleProxy, Name: sidecarName(s.Engine, s.ID), Mounts: []mounts.Mount{mounts.Volume(volumeName(s.ID), proxy.Dir)}}
	if !s.Expires.IsZero() {
		rules = append([]string{proxy.Until + s.Expires.UTC().Format(time.RFC3339)}, rules...)
	}
	if err := s.start(ctx, spec, proxy.Serve, rules); err != nil {
		return fmt.Errorf("starting the allowlist proxy: %w", err)
	}
	return nil
}

func (s Sidecar) start(ctx context.Context, spec container.Spec, mode string, args []string) error {
	ref, argv, err := sidecarImage(ctx, guest.Builder{Engine: s.Engine, Images: s.Images, ID: s.ID, Progress: s.Progress})
	if err != nil {
		return err
	}
	if s.Supplies.Needed() {
		args = append([]string{proxy.Supplied}, args...)
	}
	spec.ID, spec.Image, spec.NoHome, spec.Limits, spec.Online = s.ID, ref, true, sidecarLimits, true
	spec.Command = slices.Concat(argv, []string{mode}, args)
	sidecar, err := s.Engine.Create(ctx, spec)
	if err == nil {
		err = s.Engine.Start(ctx, sidecar.ID)
	}
	if err != nil || !s.Supplies.Needed() {
		return err
	}
	return s.supply(ctx, sidecar.ID, argv)
}

// Join adds to a box what it needs to reach its sandbox's sidecar, and a
// placeholder for each of the secrets, which are NAME@HOST.
func Join(box *container.Spec, secrets []string) {
	box.Mounts = append(box.Mounts, clientMount(volumeName(box.ID)))
	box.Env = append(box.Env, netconfig.ProxyEnv(proxy.RelayAddr)...)
	box.Background = []string{proxy.Launcher, proxy.Up}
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
	err := engine.Exec(ctx, box, container.Exec{
		Argv: []string{proxy.Launcher, proxy.Await}, Stderr: &said, Timeout: verifyTimeout, MaxBytes: 1 << 16, Housekeeping: true,
	}).Err()
	if err != nil {
		return fmt.Errorf("the allowlist proxy does not work: %w %s", err, strings.TrimSpace(said.String()))
	}
	return nil
}

func sidecarName(engine *container.Engine, id string) string { return engine.BoxName(id) + "-proxy" }
