// Package system reads what a repository says of the machine around it: system
// packages, servers and variables. All of it is a hint. A file that cannot be read
// is passed over, and only validated names are taken, never a command.
package system

import (
	"slices"

	"github.com/sandbox/sandbox/internal/stack"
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

// StatedPlanner adds only the packages and services that the settings list.
var StatedPlanner = stack.Planner{Plan: func(r *stack.Repo) {
	if _, stated := r.Settings.Apt(); stated {
		addPackages(r)
	}
	if _, stated := r.Settings.Services(); stated {
		addServices(r)
	}
}}
