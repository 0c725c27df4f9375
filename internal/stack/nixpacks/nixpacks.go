// Package nixpacks asks the nixpacks program how to give a repository its
// toolchain and dependencies.
//
// Run on a checkout, nixpacks lets the repository read and overwrite host
// files. So it only ever plans, on a scratch copy, and its plan is as untrusted
// as the repository: names are validated, and commands run in the installer.
package nixpacks

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text"
)

// InstallHint is the next step for a user without nixpacks.
const InstallHint = "install nixpacks (https://nixpacks.com/docs/install), " +
	"or pass --builder none for a box without dependencies"

const (
	deadline  = 2 * time.Minute
	maxOutput = 8 << 20
)

// ErrNothingDetected means that nixpacks knows no stack of the repository.
var ErrNothingDetected = errors.New("nixpacks detects no stack in this repository")

// Program is an installed nixpacks.
type Program struct {
	path string
	env  hostenv.Env
}

// Find looks for nixpacks on PATH, never in the current directory.
func Find(env hostenv.Env) (Program, bool) {
	path, err := env.LookPath("nixpacks")
	return Program{path, env}, err == nil
}

// Stock is the plan of no repository, which tells the program's version and its
// build image.
func (p Program) Stock(ctx context.Context) (*Plan, error) {
	empty := Plan{Phases: map[string]Phase{"setup": {}}}
	return p.plan(ctx, empty, func(app string) error { return os.Mkdir(app, 0o700) })
}

// Plan runs `nixpacks plan` on a scratch copy of tree.
func (p Program) Plan(ctx context.Context, tree stack.Tree) (*Plan, error) {
	config, err := readConfig(ctx, tree)
	if err != nil {
		return nil, err
	}
	return p.plan(ctx, config, func(app string) error { return writeScratch(ctx, tree, app) })
}

func (p Program) plan(ctx context.Context, config Plan, write func(app string) error) (*Plan, error) {
	parent, err := state.Dir(p.env, "nixpacks")
	if err != nil {
		return nil, err
	}
	dir, remove, err := state.Scratch(p.env, parent)
	if err != nil {
		return nil, err
	}
	defer remove()
	app, configFile := filepath.Join(dir, "app"), filepath.Join(dir, "config.json")
	if err := errors.Join(os.WriteFile(configFile, config.json(), 0o600), write(app)); err != nil {
		return nil, fmt.Errorf("copying the repository for nixpacks: %w", err)
	}
	out, err := p.run(ctx, dir, "plan", app, "--format", "json", "--config", configFile)
	if err != nil {
		return nil, err
	}
	plan, err := Parse([]byte(out))
	if err != nil {
		return nil, err
	}
	out, err = p.run(ctx, dir, "--version")
	plan.Warnings, plan.Version = config.Warnings, text.Line(strings.TrimPrefix(strings.TrimSpace(out), "nixpacks "))
	return plan, err
}

func (p Program) run(ctx context.Context, dir string, args ...string) (string, error) {
	runner := dockerexec.Runner{Path: p.path, Env: []string{"PATH=" + p.env.Get("PATH"), "HOME=" + dir, "NO_COLOR=1"}}
	result := runner.Run(ctx, dockerexec.Command{Args: args, Dir: dir, Timeout: deadline, MaxBytes: maxOutput})
	if result.Started && result.KilledBy == "" && result.Code != 0 {
		return "", fmt.Errorf("nixpacks %s exited %d: %.500s", args[0], result.Code, text.Line(result.Message()))
	}
	return string(result.Stdout), result.Err()
}
