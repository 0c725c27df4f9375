package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/hostenv"
	"github.com/sandbox/sandbox/internal/image"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/shell"
)

const (
	goImage        = "golang:1.25"
	compileTimeout = 10 * time.Minute
)

// A maker makes the sidecar's image. It is not the box's image, whose variables
// and files the repository has a say in.
type maker struct {
	engine   *container.Engine
	images   *image.Store
	id       string
	progress sandbox.Progress
}

// image returns the cached image, and the command that runs the program in it.
func (m maker) image(ctx context.Context) (ref string, argv []string, err error) {
	target, err := m.engine.Docker.Detect(ctx)
	if err != nil {
		return "", nil, err
	}
	p := program{argv: []string{binDir + "/" + programName}}
	write := func(w io.Writer) error { return m.writeCompiled(ctx, w, target.Arch) }
	if runtime.GOOS == "linux" && runtime.GOARCH == target.Arch {
		if own, err := ownProgram(); err == nil {
			p, write = own, own.writeRoot
		}
	}
	ref, err = m.images.Scratch(ctx, "egress-proxy-"+p.fingerprint(target.Arch, m.engine.Namespace), write)
	return ref, p.argv, err
}

func (m maker) writeCompiled(ctx context.Context, w io.Writer, arch string) error {
	m.progress.Phase("Compiling the allowlist proxy")
	dir, err := os.MkdirTemp("", "ca-sbx-egress-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	output := filepath.Join(dir, programName)
	if hostErr := compileOnHost(ctx, m.engine.Env, dir, arch, output); hostErr != nil {
		if err := m.compileInContainer(ctx, arch, output); err != nil {
			return sandbox.WithHint(fmt.Errorf("cannot compile it for linux/%s here (%w), nor in %s: %w", arch, hostErr, goImage, err),
				"install Go 1.25 or later, or let the engine pull "+goImage)
		}
	}
	return program{argv: []string{binDir + "/" + programName}, files: map[string]string{programName: output}}.writeRoot(w)
}

// buildEnv overrides what the user may have set for other Go work.
func buildEnv(arch string) []string {
	return []string{"GOOS=linux", "GOARCH=" + arch, "CGO_ENABLED=0", "GOFLAGS=-mod=readonly", "GOWORK=off", "GO111MODULE=on"}
}

func buildArgs(output string) []string {
	return []string{"build", "-trimpath", "-buildvcs=false", "-ldflags=-s", "-o", output, "."}
}

func compileOnHost(ctx context.Context, host hostenv.Env, dir, arch, output string) error {
	for name, text := range module() {
		file := filepath.Join(dir, filepath.FromSlash(name))
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600)); err != nil {
			return err
		}
	}
	// A cancelled build leaves its work folder, so that goes in dir too.
	env := append(buildEnv(arch), "GOTMPDIR="+dir)
	goTool := host.Runner("go")
	return goTool.Run(ctx, dockerexec.Command{Args: buildArgs(output), Env: env, Dir: dir, Timeout: compileTimeout}).Err()
}

func (m maker) compileInContainer(ctx context.Context, arch, output string) error {
	toolchain, err := m.images.Named(ctx, m.id, goImage, nil, m.progress)
	if err != nil {
		return err
	}
	job, err := m.engine.CreateJob(ctx, container.Spec{
		ID: m.id, Role: container.RoleInstall, Image: toolchain.Ref, NoHome: true, Env: append(buildEnv(arch), "GOCACHE=/tmp/cache"),
	})
	if err != nil {
		return err
	}
	var script strings.Builder
	script.WriteString("set -e; mkdir /tmp/module; cd /tmp/module\n")
	for name, text := range module() {
		fmt.Fprintf(&script, "mkdir -p %s; printf %%s %s >%s\n", path.Dir(name), shell.Quote(text), name)
	}
	fmt.Fprintf(&script, "go %s >&2; cat %s", shell.Join(buildArgs(programName)...), programName)
	result := m.engine.RunJob(ctx, job.ID, script.String(), dockerexec.Command{Timeout: compileTimeout})
	return errors.Join(result.Err(), m.engine.Remove(ctx, job.ID), os.WriteFile(output, result.Stdout, 0o600))
}
