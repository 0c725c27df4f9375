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
	"github.com/sandbox/sandbox/internal/egress/proxy"
	"github.com/sandbox/sandbox/internal/guest"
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
// anything else lets Attach use that binary, and so compile nothing.
func Main(args []string) (code int, ok bool) {
	selfServes.Store(true)
	if len(args) == 0 || args[0] != entry {
		return 0, false
	}
	return proxy.Main(args[1:]), true
}

// Attach starts a sidecar that enforces rules, and adds to box what it needs to
// reach it. The box is created afterwards, because the TypeScript tool execs
// into a sandbox's newest container. All that Attach makes carries the box's id,
// so the box's teardown removes it.
func Attach(ctx context.Context, engine *container.Engine, images *image.Store, box *container.Spec, rules []string, progress sandbox.Progress) error {
	ref, argv, err := sidecarImage(ctx, guest.Builder{Engine: engine, Images: images, ID: box.ID, Progress: progress})
	if err != nil {
		return fmt.Errorf("preparing the allowlist proxy: %w", err)
	}
	progress.Phase("Starting the allowlist proxy")
	shared := mounts.Volume("ca-sbx-egress-"+box.ID, proxy.Dir)
	sidecar, err := engine.Create(ctx, container.Spec{
		ID: box.ID, Role: container.RoleProxy, Name: sidecarName(engine, box.ID), Image: ref,
		Mounts: []mounts.Mount{shared}, NoHome: true, Limits: sidecarLimits, Online: true,
		Command: slices.Concat(argv, []string{proxy.Serve}, rules),
	})
	if err == nil {
		err = engine.Start(ctx, sidecar.ID)
	}
	if err != nil {
		return fmt.Errorf("starting the allowlist proxy: %w", err)
	}
	shared.ReadOnly, shared.NoCopy = true, true
	box.Mounts = append(box.Mounts, shared)
	box.Env = append(box.Env, proxyEnv()...)
	box.Background = []string{proxy.Launcher, proxy.Up}
	return nil
}

// Verify checks, from inside a running box, that its proxy answers.
func Verify(ctx context.Context, engine *container.Engine, box string) error {
	var said strings.Builder
	err := engine.Exec(ctx, box, container.Exec{
		Argv: []string{proxy.Launcher, proxy.Await}, Stderr: &said, Timeout: verifyTimeout, MaxBytes: 1 << 16, Chore: true,
	}).Err()
	if err != nil {
		return fmt.Errorf("the allowlist proxy does not work: %w %s", err, strings.TrimSpace(said.String()))
	}
	return nil
}

func sidecarName(engine *container.Engine, id string) string { return engine.BoxName(id) + "-proxy" }

func proxyEnv() []string {
	env := []string{"NODE_USE_ENV_PROXY=1"}
	both := func(name, value string) { env = append(env, name+"="+value, strings.ToUpper(name)+"="+value) }
	for _, name := range []string{"http_proxy", "https_proxy", "all_proxy"} {
		both(name, "http://"+proxy.RelayAddr)
	}
	both("no_proxy", "localhost,127.0.0.1,::1")
	return env
}
