// Package provision is what makes a box ready on any provider: the plan of a
// create, and the steps that need nothing but a way to run a script in the box.
package provision

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sandbox/sandbox/internal/host/netconfig"
	"github.com/sandbox/sandbox/internal/image"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/sandbox/settings"
	"github.com/sandbox/sandbox/internal/source"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/network"
)

// A Provider makes sandboxes from plans, and keeps them.
type Provider interface {
	sandbox.Provider
	// Create makes a sandbox that is ready for Exec. When it fails or is
	// cancelled it removes what it made, and the error names any leftover.
	Create(ctx context.Context, plan Plan) (sandbox.Created, error)
}

// A Planner tells what Create would install, and installs nothing.
type Planner interface {
	Plan(ctx context.Context, plan Plan) (sandbox.InstallPlan, error)
}

// A BaseFinder tells which commit a change is to be set against: see source.CloneRequest's Base.
// Of its result, Commit is the base's, and AsOf the change's.
type BaseFinder interface {
	FindBase(ctx context.Context, plan Plan) (sandbox.Created, error)
}

// A Plan is a create's options, resolved and checked once. A provider only reads it, and refuses
// what it cannot enforce. The zero value of a field means that the user did not ask for anything.
type Plan struct {
	Source source.Source
	Clone  source.CloneRequest // the provider adds its way to the network
	Net    netconfig.Config
	Name   string
	TTL    time.Duration // counted from when its dependencies are installed; zero is for ever
	sandbox.Settings
	// Stated is what the user's flags and file say of the repository's build and tests.
	Stated settings.Layers
	// Decisions say where the options came from that a settings file can give.
	Decisions []sandbox.Decision

	// AsOfGiven tells the user's own AsOf from the default.
	AsOfGiven bool
	// Install asks a provider that has no guard to install all the same, on the open network.
	Install bool
	Rebuild bool
	Shelves image.Shelves
	// Resettable asks a sandbox.Resetter to record the box as it is made.
	Resettable bool
	Setup      string // shell text, for network.CloneThenCut
	// FindServices adds the services that the repository's workflows and compose file name.
	FindServices bool
	Snapshot     string // Daytona's name for a base
	Unconfined   bool   // the user accepts a provider with no isolation
	Progress     sandbox.Progress
}

// Date returns asOf, which is as in Settings, with the day of the tree's commit for AsOfCommit.
func (p Plan) Date(ctx context.Context, asOf string, tree stack.Tree) (string, error) {
	if asOf != sandbox.AsOfCommit {
		return asOf, nil
	}
	day, err := source.DayOf(ctx, tree)
	if err == nil && day == "" && p.AsOfGiven {
		err = sandbox.WithHint(errors.New("the repository has no commit to take a date from"),
			"name the day, as in --as-of 2024-06-30")
	}
	return day, err
}

// Admit refuses the first option of the plan that is not among supported, where each is
// spelled as on the command line. So a provider refuses a new option until it names it.
func (p Plan) Admit(provider string, supported ...string) error {
	for _, option := range []struct {
		name  string
		asked bool
	}{
		{"--net " + p.Policy.String(), p.Policy != network.Offline},
		{"--allow", len(p.Allow) > 0},
		{"--setup", p.Setup != ""},
		{"--memory", p.Limits.Memory != 0},
		{"--cpus", p.Limits.CPUs != 0},
		{"--pids", p.Limits.Pids != 0},
		{"--disk", p.Limits.Disk != 0},
		{"--image", p.Image != ""},
		{"--snapshot", p.Snapshot != ""},
		{"--name", p.Name != ""},
		{"--rebuild", p.Rebuild},
		{"--cache-from", len(p.Shelves.From) > 0},
		{"--cache-to", p.Shelves.To != nil},
		{"--apt", len(p.Apt) > 0},
		{"--as-of", p.AsOfGiven && p.AsOf != "" && !p.Install},
		{"--runtime-version", len(p.Runtimes) > 0},
		{"--no-sandbox-toml", p.NoRepoFile},
		{"--patch", len(p.Clone.Patch) > 0},
		{"--service", len(p.Services) > 0},
		{"--secret", len(p.Secrets) > 0},
		{"--runtime", p.Runtime != ""},
		{"--install-net guarded", p.Guarded},
		{"--builder " + string(p.Builder), p.Builder == sandbox.BuilderBuiltin || p.Builder == sandbox.BuilderNixpacks},
		{"--ref or --depth with a folder", p.Source.IsFolder() && (p.Clone.Ref != "" || p.Clone.Depth != nil)},
	} {
		if option.asked && !slices.Contains(supported, option.name) {
			return sandbox.Unsupported(provider, option.name)
		}
	}
	return nil
}
