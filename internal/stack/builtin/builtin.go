// Package builtin plans a repository with the planner of each stack that we know.
package builtin

import (
	"context"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/golang"
	"github.com/sandbox/sandbox/internal/stack/node"
	"github.com/sandbox/sandbox/internal/stack/python"
	"github.com/sandbox/sandbox/internal/stack/rust"
)

// planners run in this order. One that embeds another stack's project comes before that one.
var planners = []stack.Planner{
	node.Planner,
	python.Planner,
	golang.Planner,
	rust.Planner,
}

// Plan plans a repository's dependencies and finds its tests. A repository with
// no stack that we know gets a plan with no steps.
func Plan(ctx context.Context, tree stack.Tree) (stack.Plan, error) {
	r := stack.Open(ctx, tree, planners)
	for _, planner := range planners {
		planner.Plan(r)
	}
	addMakeSuite(r)
	if manifests := otherManifests(r.Index); len(manifests) > 0 {
		r.Note("no built-in planner covers %s", stack.Some(manifests))
	}
	return r.Finish()
}
