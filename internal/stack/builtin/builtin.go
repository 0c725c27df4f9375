// Package builtin plans a repository with the planner of each stack that we know.
package builtin

import (
	"context"
	"fmt"
	"slices"

	"github.com/sandbox/sandbox/internal/sandbox/settings"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/cc"
	"github.com/sandbox/sandbox/internal/stack/golang"
	"github.com/sandbox/sandbox/internal/stack/java"
	"github.com/sandbox/sandbox/internal/stack/node"
	"github.com/sandbox/sandbox/internal/stack/python"
	"github.com/sandbox/sandbox/internal/stack/rust"
	"github.com/sandbox/sandbox/internal/stack/system"
)

// stacks are planned in this order. One that embeds another's project comes before that one.
var stacks = []stack.Planner{
	node.Planner,
	python.Planner,
	golang.Planner,
	rust.Planner,
	java.Planner,
	cc.Planner,
}

var planners = append(stacks, stack.Planner{Plan: stack.AddStated}, stack.Planner{Plan: stack.ApplySettings},
	stack.Planner{Plan: stack.ApplyFocus}, system.Planner, stack.Planner{Plan: noteUncovered})

// Plan plans a repository's dependencies and finds its tests. A repository with
// no stack that we know gets a plan with no steps.
func Plan(ctx context.Context, tree stack.Tree, given stack.Given) (stack.Plan, error) {
	return stack.Run(ctx, tree, planners, given)
}

// AddSettings gives another builder's plan the set-up, the system packages and the services that the settings name.
func AddSettings(ctx context.Context, tree stack.Tree, given stack.Given, plan *stack.Plan) error {
	stated, err := stack.Run(ctx, tree, append(toolchains(), stack.Planner{Plan: stack.ApplySettings},
		system.StatedPlanner), given)
	for _, runtime := range stated.Runtimes {
		plan.Notes = append(plan.Notes, fmt.Sprintf("nixpacks does not take the %s of %s", runtime.Stack, runtime.From))
	}
	plan.Scripts, plan.Decisions = append(plan.Scripts, stated.Scripts...), stated.Decisions
	plan.Packages, plan.Services = stated.Packages, stated.Services
	return err
}

// toolchains are the stacks, with nothing to plan.
func toolchains() (idle []stack.Planner) {
	for _, p := range stacks {
		idle = append(idle, stack.Planner{Name: p.Name, Toolchain: p.Toolchain, Plan: func(*stack.Repo) {}})
	}
	return idle
}

// CheckRuntime says what is wrong with a stack's name and a version of it.
func CheckRuntime(name, version string) error {
	_, err := stack.ReadRuntime(stacks, settings.Statement{Name: name, Value: version})
	return err
}

// Changed names the files whose dependencies differ between two plans' Manifests.
func Changed(before, after []stack.File) []string { return stack.Changed(stacks, before, after) }

// Images names the official images of the runtimes, in the order in which a base is
// made of them, and reports whether the first can be its bottom.
func Images(runtimes []stack.Runtime) (images []string, hasBottom bool) {
	byFoundation := func(a, b stack.Planner) int { return b.Toolchain.Foundation - a.Toolchain.Foundation }
	for _, p := range slices.SortedStableFunc(slices.Values(stacks), byFoundation) {
		i := slices.IndexFunc(runtimes, func(r stack.Runtime) bool { return r.Stack == p.Name })
		if i >= 0 && p.Toolchain.Image != "" {
			images = append(images, p.Toolchain.Image+runtimes[i].Version)
			hasBottom = hasBottom || p.Toolchain.Foundation > 0
		}
	}
	return images, hasBottom
}
