// Package stack turns a repository's manifests into a Plan for installing its
// dependencies. It only reads: nothing from the repository runs here.
package stack

import (
	"context"

	"github.com/sandbox/sandbox/internal/stack/version"
)

// NotePrefix starts a line of an Install step's output that is a note for the user.
const NotePrefix = "ca-sandbox-note: "

// A Tree is a read-only view of a repository, wherever it lies.
type Tree interface {
	// Entries lists the regular files and links, sorted by path, without
	// anything named .git.
	Entries() []Entry
	// Read returns the named entries in the order asked. A call may cost a round
	// trip to the engine, so ask in batches, and check sizes first. Links are
	// returned as links, never followed.
	Read(ctx context.Context, paths []string) ([]File, error)
}

// Entry is a file or a link in a Tree.
type Entry struct {
	Path string // slash-separated, relative to the repository
	Size int64
	Link bool
}

// File is an Entry's content.
type File struct {
	Path       string
	Data       []byte // for a link, its target
	Link       bool
	Executable bool
}

// Name is a language ecosystem with a built-in planner.
type Name string

// The built-in stacks.
const (
	Node   Name = "node"
	Python Name = "python"
	Go     Name = "go"
	Rust   Name = "rust"
)

// Runtime is a toolchain that the base image must hold.
type Runtime struct {
	Stack Name `json:"stack"`
	// Version is the tag of the stack's official image, such as "22", "3.12" or
	// "1.25.1": digits and dots, never empty.
	Version string `json:"version"`
	// From is the file that asked for it, or empty for our default.
	From string `json:"from,omitempty"`
	// AtLeast is set when a newer toolchain satisfies the repository too.
	AtLeast bool `json:"atLeast,omitempty"`
	// Range is the repository's own wording, where Version is our pick from it.
	Range string `json:"range,omitempty"`
}

// Accepts reports whether a toolchain of that version is what the repository asks for.
func (r Runtime) Accepts(have string) bool {
	wanted := r.Version
	switch {
	case r.From == "":
		return true
	case r.Range != "":
		wanted = r.Range
	case r.AtLeast:
		wanted = ">=" + r.Version
	}
	versions, _ := version.ParseRange(wanted)
	return versions.Contains(have)
}

// Step is one POSIX shell script, run under `set -e` in a shell of its own.
type Step struct {
	Name   string `json:"name"` // for people: "npm ci"
	Dir    string `json:"dir"`  // relative to the repository
	Script string `json:"script"`
}

// Plan is how to give one repository its dependencies. The image is a function
// of the base, Inputs, Install, Env and Path.
type Plan struct {
	Runtimes []Runtime
	// Inputs are all that the installer sees, at /work/repo.
	Inputs []File
	// Install runs in the installer, with the network up and Path in effect, but
	// not Env. Only what it leaves in /deps is kept.
	Install []Step
	// Env (NAME=value, taken literally) and Path (put before the base's PATH)
	// hold in the box.
	Env  []string
	Path []string
	// Link runs in the new box, offline, to tie the source to /deps. It may run
	// again on a kept volume. A failure fails the create.
	Link []Step
	// Scripts are the repository's own lifecycle scripts. They run in the box
	// after Link, offline. A failure is a warning.
	Scripts []Step
	Notes   []string
}
