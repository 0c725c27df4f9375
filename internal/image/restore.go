package image

import (
	_ "embed"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
)

// An install runs at the paths that a box has, so that links, launchers and the
// managers' records need no change. The image keeps the result under /deps, and
// it is copied back: into the layers that its boxes share, or else into each box.
var (
	//go:embed before.sh
	beforeScript string
	//go:embed after.sh
	afterScript string
	//go:embed bait.sh
	baitScript string
	//go:embed restore.sh
	restoreScript string

	// RestoreStep comes first in the Link of a plan that has had an install.
	RestoreStep = stack.Step{Name: "copy the dependencies", Dir: ".", Script: restoreScript}
)

// NewDependencies is a line that a plan's Link prints when it has laid out
// dependencies afresh, so that the repository's own packages need building.
const NewDependencies = "ca-sandbox: new dependencies"

var keptFolders = []keptFolder{
	{from: sandbox.DepsDir, to: "deps", owner: uid}, {from: sandbox.RepoDir, to: "deps/repo", owner: uid},
}
