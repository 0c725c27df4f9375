// Package builtin plans a repository with the planner of each stack that we know.
package builtin

import (
	"context"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/cc"
	"github.com/sandbox/sandbox/internal/stack/declared"
	"github.com/sandbox/sandbox/internal/stack/golang"
	"github.com/sandbox/sandbox/internal/stack/java"
	"github.com/sandbox/sandbox/internal/stack/node"
	"github.com/sandbox/sandbox/internal/stack/python"
	"github.com/sandbox/sandbox/internal/stack/rust"
	"github.com/sandbox/sandbox/internal/stack/system"
)

// planners run in this order. One that embeds another stack's project comes before that one.
var planners = []stack.Planner{
	node.Planner,
	python.Planner,
	golang.Planner,
	rust.Planner,
	java.Planner,
	cc.Planner,
	{Plan: stack.AddStated},
	system.Planner,
}

// Plan plans a repository's dependencies and finds its tests. A repository with
// no stack that we know gets a plan with no steps.
func Plan(ctx context.Context, tree stack.Tree) (stack.Plan, error) { return PlanAsOf(ctx, tree, "") }

// PlanAsOf is Plan with a Repo's AsOf.
func PlanAsOf(ctx context.Context, tree stack.Tree, asOf string) (stack.Plan, error) {
	r := stack.Open(ctx, tree, planners)
	r.AsOf = asOf
	for _, planner := range planners {
		planner.Plan(r)
	}
	noteUncovered(r, tree)
	r.Plan.Manifests = r.Manifests(declared.IsManifest)
	for _, runtime := range r.Plan.Runtimes {
		if runtime.Version != "" {
			r.Plan.Base = append(r.Plan.Base, string(runtime.Stack)+" "+runtime.Version)
		}
	}
	r.Plan.Base = append(r.Plan.Base, r.Plan.Packages...)
	return r.Finish()
}
