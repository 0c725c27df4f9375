// Package system reads what a repository says of the machine around it: system
// packages, servers and variables. All of it is a hint. A file that cannot be read
// is passed over, and only validated names are taken, never a command.
package system

import (
	"slices"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
)

// Planner comes after the planners that find the suites.
var Planner = stack.Planner{
	RootFiles: slices.Concat(dockerfiles, devcontainers, composeFiles, envExamples, []string{envFile}),
	Plan: func(r *stack.Repo) {
		addPackages(r)
		addServices(r)
		addDefaults(r)
	},
}

const maxFileBytes = 256 << 10

// contentOf is empty for a file that is missing, large or a link.
func contentOf(r *stack.Repo, file string) string {
	if len(r.Small(maxFileBytes, file)) == 0 {
		return ""
	}
	return r.Text(file)
}

func document(src string, format markup.Format) *markup.Node {
	doc, err := format(src, new(markup.Budget))
	if err != nil {
		return nil
	}
	return doc
}
