// Package doctor finds out whether this machine can run sandboxes, and what to
// do about each thing that stands in the way.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/image"
	"github.com/sandbox/sandbox/internal/provider/local"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack/nixpacks"
)

// Status is a check's verdict.
type Status string

// Only Fail means that a create could not work.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
)

// Check is one finding. All but those that are OK have a Fix.
type Check struct {
	Name   string
	Status Status
	Detail string
	Fix    string
}

// Report is all the findings.
type Report struct {
	OK     bool
	Checks []Check
}

// Examine runs every check that the earlier ones allow. It leaves nothing on the
// engine but the small image that clones run in.
func Examine(ctx context.Context, e *container.Engine, images *image.Store, boxes sandbox.Lister) Report {
	docker := e.Docker
	engine, err := docker.Detect(ctx)
	checks := []Check{client(ctx, docker, err)}
	switch {
	case checks[0].Status == Fail:
	case err != nil:
		checks = append(checks, problem("engine", Fail, err))
	default:
		detail := fmt.Sprintf("Docker %s, %s/%s, %d CPUs, %.1f GiB", engine.Version, engine.OS, engine.Arch, engine.CPUs, float64(engine.Memory)/(1<<30))
		checks = append(checks, fine("engine", detail), limits(engine), seccomp(engine), runtimes(ctx, e), base(ctx, images),
			leftovers(ctx, boxes), start(ctx, e, images))
	}
	checks = append(checks, stateDir(e.Env), builder(ctx, e.Env, images, err == nil), bubblewrap(ctx, e.Env))
	return Report{OK: !slices.ContainsFunc(checks, func(c Check) bool { return c.Status == Fail }), Checks: checks}
}

func fine(name, detail string) Check { return Check{Name: name, Status: OK, Detail: detail} }

func problem(name string, status Status, err error) Check {
	fix := sandbox.HintOf(err)
	if fix == "" {
		fix = "run `sandbox doctor --verbose` to see the call that failed"
	}
	return Check{name, status, err.Error(), fix}
}

func client(ctx context.Context, docker *dockerexec.Docker, detected error) Check {
	var unavailable *dockerexec.UnavailableError
	if errors.As(detected, &unavailable) && unavailable.Problem == dockerexec.NotInstalled {
		return problem("client", Fail, detected)
	}
	version, err := docker.Output(ctx, "--version")
	if err != nil {
		return problem("client", Warn, err)
	}
	return fine("client", version)
}

func limits(engine dockerexec.Engine) Check {
	var missing []string
	for name, enforced := range map[string]bool{"memory": engine.MemoryLimit, "swap": engine.SwapLimit, "CPU": engine.CPULimit, "process": engine.PidsLimit} {
		if !enforced {
			missing = append(missing, name)
		}
	}
	if missing == nil {
		return fine("limits", "memory, swap, CPU and process limits are enforced")
	}
	slices.Sort(missing)
	return Check{"limits", Warn, "the engine cannot enforce these limits: " + strings.Join(missing, ", "),
		"use cgroup v2 with the memory, cpu and pids controllers; rootless Docker needs them delegated"}
}

func seccomp(engine dockerexec.Engine) Check {
	if engine.Seccomp {
		return fine("seccomp", "system calls are filtered")
	}
	return Check{"seccomp", Warn, "the engine applies no seccomp profile, so a box can make any system call",
		`update Docker, or set "seccomp-profile": "builtin" in the engine's daemon.json`}
}

// start runs a container that is hardened as a box is. Nothing less shows that one can run.
func start(ctx context.Context, e *container.Engine, images *image.Store) Check {
	if engine, _ := e.Docker.Detect(ctx); engine.Snap { // Examine has seen it succeed
		return problem("box", Fail, container.ErrSnap)
	}
	id := sandbox.NewID(sandbox.Docker)
	base, err := images.Git(ctx, id, sandbox.Progress{})
	if err != nil {
		return problem("box", Warn, fmt.Errorf("there is no image to try one with: %w", err))
	}
	job, err := e.CreateHelper(ctx, container.Spec{ID: id, Role: container.RoleRun, Image: base.Ref, Runtime: e.Runtime})
	if err == nil {
		err = e.RunHelper(ctx, job.ID, `: >/tmp/a >"$HOME/a"`, dockerexec.Command{Timeout: time.Minute}).Err()
	}
	if err = errors.Join(err, e.Teardown(ctx, id).Err()); err != nil {
		return problem("box", Fail, err)
	}
	return fine("box", "a hardened container ran, and was removed")
}

func runtimes(ctx context.Context, e *container.Engine) Check {
	names, err := e.Runtimes(ctx)
	switch detail := strings.Join(names, ", "); {
	case err != nil:
		return problem("runtimes", Warn, err)
	case e.Runtime != "" && !slices.Contains(names, e.Runtime):
		return Check{"runtimes", Fail, container.RuntimeVariable + " names " + e.Runtime + ", and the engine has " + detail, "register it with the engine, or unset the variable"}
	default:
		return fine("runtimes", detail)
	}
}

func base(ctx context.Context, images *image.Store) Check {
	status, err := images.Status(ctx)
	if err != nil {
		return problem("base", Fail, err)
	}
	return fine("base", status)
}

func leftovers(ctx context.Context, boxes sandbox.Lister) Check {
	entries, err := boxes.List(ctx)
	if err != nil {
		return problem("leftovers", Fail, err)
	}
	var leaked []string
	for _, entry := range entries {
		if entry.State == sandbox.Leaked {
			leaked = append(leaked, entry.ID)
		}
	}
	if leaked == nil {
		return fine("leftovers", fmt.Sprintf("none, among %d sandbox(es)", len(entries)))
	}
	slices.Sort(leaked)
	return Check{"leftovers", Warn, "parts of sandboxes that are not whole: " + strings.Join(leaked, ", "),
		"unless a create is still running, `sandbox destroy` each; `sandbox prune` removes every sandbox"}
}

func stateDir(env hostenv.Env) Check {
	dir, err := state.Dir(env)
	if err != nil {
		return problem("state", Fail, err)
	}
	return fine("state", dir)
}

func builder(ctx context.Context, env hostenv.Env, images *image.Store, engineAnswers bool) Check {
	program, found := nixpacks.Find(env)
	if !found {
		return Check{"nixpacks", Warn, "not installed; Node, Python, Go, Rust, Java and C work without it",
			"for other stacks, install nixpacks and put it on your PATH"}
	}
	plan, err := program.Stock(ctx)
	if err != nil {
		return Check{"nixpacks", Warn, "on PATH, but it does not work: " + err.Error(), "install it again, or take it off your PATH"}
	}
	detail := plan.Version + ", for other stacks and for repositories with a nixpacks.toml"
	if !engineAnswers {
		return fine("nixpacks", detail)
	}
	switch has, err := images.HasBuildImage(ctx, plan.Toolchain()); {
	case err != nil:
		return problem("nixpacks", Warn, fmt.Errorf("%s can plan but not build: %w", plan.Version, err))
	case !has:
		detail += "; its build image " + plan.BuildImage + " has yet to be pulled"
	}
	return fine("nixpacks", detail)
}

func bubblewrap(ctx context.Context, env hostenv.Env) Check {
	if err := local.Bubblewrap(ctx, env); err != nil {
		return problem("bubblewrap", Warn, err)
	}
	return fine("bubblewrap", "confines local sandboxes")
}
