package guest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/image"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/shell"
)

const (
	goImage        = "golang:1.25"
	compileTimeout = 10 * time.Minute
)

// A Builder gets programs for an engine, on behalf of the sandbox ID.
type Builder struct {
	Engine   *container.Engine
	Images   *image.Store
	ID       string
	Progress sandbox.Progress
	// HostOnly is for a program that is not worth pulling an image for.
	HostOnly bool
}

// Executable returns p for the engine's architecture: prebuilt, or from the state
// folder, or compiled with the host's Go, or else in a container.
func (b Builder) Executable(ctx context.Context, p Program) ([]byte, error) {
	engine, err := b.Engine.Docker.Detect(ctx)
	if err != nil {
		return nil, err
	}
	arch, env := engine.Arch, b.Engine.Env
	if executable := p.Prebuilt(arch); executable != nil {
		return executable, nil
	}
	cache, err := state.Dir(env, "programs")
	if err != nil {
		return b.compile(ctx, p, arch)
	}
	unlock, err := state.Lock(ctx, env, "compile-"+p.Name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if executable := p.load(cache, arch); executable != nil {
		return executable, nil
	}
	executable, err := b.compile(ctx, p, arch)
	if err == nil {
		_ = p.store(cache, arch, executable) // or we compile again next time
	}
	return executable, err
}

func (b Builder) compile(ctx context.Context, p Program, arch string) ([]byte, error) {
	b.Progress.Phase("Compiling the " + p.Name)
	executable, hostErr := p.compileOnHost(ctx, b.Engine.Env, arch)
	if hostErr == nil || b.HostOnly || ctx.Err() != nil {
		return executable, hostErr
	}
	executable, err := b.compileInContainer(ctx, p, arch)
	if err != nil {
		return nil, sandbox.WithHint(fmt.Errorf("cannot compile the %s for linux/%s here (%w), nor in %s: %w", p.Name, arch, hostErr, goImage, err),
			"install Go 1.25 or later, or let the engine pull "+goImage)
	}
	return executable, nil
}

// Prebuild compiles p with the host's Go into dir, for a release to embed.
func (p Program) Prebuild(ctx context.Context, env hostenv.Env, dir, arch string) error {
	executable, err := p.compileOnHost(ctx, env, arch, "-trimpath")
	if err != nil {
		return err
	}
	return p.store(dir, arch, executable)
}

// buildEnv overrides what the user may have set for other Go work.
func buildEnv(arch string) []string {
	return []string{"GOOS=linux", "GOARCH=" + arch, "CGO_ENABLED=0", "GOFLAGS=-mod=readonly", "GOWORK=off", "GO111MODULE=on"}
}

// buildArgs leaves -trimpath to releases. Without it, Go's cache has most of the
// standard library from when it compiled us.
func (p Program) buildArgs(flags ...string) []string {
	return slices.Concat([]string{"build", "-buildvcs=false", "-ldflags=-s", "-o", p.Name}, flags, []string{"./" + p.Main})
}

func (p Program) compileOnHost(ctx context.Context, host hostenv.Env, arch string, flags ...string) ([]byte, error) {
	// The program will hold this path, so it is not one in the user's home.
	dir, remove, err := state.Scratch(host, os.TempDir())
	if err != nil {
		return nil, err
	}
	defer remove()
	for name, text := range p.Files {
		file := filepath.Join(dir, filepath.FromSlash(name))
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600)); err != nil {
			return nil, err
		}
	}
	// A cancelled build leaves its work folder, so that goes in dir too.
	env := append(buildEnv(arch), "GOTMPDIR="+dir)
	goTool := host.Runner("go")
	if err := goTool.Run(ctx, dockerexec.Command{Args: p.buildArgs(flags...), Env: env, Dir: dir, Timeout: compileTimeout}).Err(); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, p.Name))
}

func (b Builder) compileInContainer(ctx context.Context, p Program, arch string) ([]byte, error) {
	toolchain, err := b.Images.Named(ctx, b.ID, goImage, nil, b.Progress)
	if err != nil {
		return nil, err
	}
	job, err := b.Engine.CreateHelper(ctx, container.Spec{
		ID: b.ID, Role: container.RoleInstall, Image: toolchain.Ref, NoHome: true, Env: append(buildEnv(arch), "GOCACHE=/tmp/cache"),
	})
	if err != nil {
		return nil, err
	}
	var script strings.Builder
	script.WriteString("set -e; mkdir /tmp/module; cd /tmp/module\n")
	for name, text := range p.Files {
		fmt.Fprintf(&script, "mkdir -p %s; printf %%s %s >%s\n", path.Dir(name), shell.Quote(text), name)
	}
	fmt.Fprintf(&script, "go %s >&2; cat %s", shell.Join(p.buildArgs()...), p.Name)
	result := b.Engine.RunHelper(ctx, job.ID, script.String(), dockerexec.Command{Timeout: compileTimeout})
	if err = result.Err(); err == nil {
		err = b.Engine.CheckFinished(ctx, job.ID)
	}
	return result.Stdout, errors.Join(err, b.Engine.Remove(ctx, job.ID))
}
