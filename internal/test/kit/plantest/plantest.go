// Package plantest plans repositories that are held in memory.
package plantest

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/builtin"
	"github.com/sandbox/sandbox/internal/stack/testrun/census"
)

// Files is a stack.Tree. Content that starts with "-> " is a link.
type Files map[string]string

// Entries implements stack.Tree.
func (f Files) Entries() []stack.Entry {
	var entries []stack.Entry
	for _, name := range slices.Sorted(maps.Keys(f)) {
		entries = append(entries, stack.Entry{Path: name, Size: int64(len(f[name])), Link: strings.HasPrefix(f[name], "-> ")})
	}
	return entries
}

// Read implements stack.Tree.
func (f Files) Read(_ context.Context, paths []string) ([]stack.File, error) {
	var read []stack.File
	for _, name := range paths {
		data, link := strings.CutPrefix(f[name], "-> ")
		read = append(read, stack.File{Path: name, Data: []byte(data), Link: link})
	}
	return read, nil
}

// With returns a copy of f that has more files.
func (f Files) With(more Files) Files {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

// Plan returns the built-in plan of a tree that must have one.
func Plan(t *testing.T, tree stack.Tree) stack.Plan {
	t.Helper()
	plan, err := builtin.Plan(t.Context(), tree, stack.Given{})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// Inputs lists the inputs that come from the repository.
func Inputs(plan stack.Plan) string {
	var names []string
	for _, f := range plan.Inputs {
		if !strings.HasPrefix(f.Path, stack.OwnDir) {
			names = append(names, f.Path)
		}
	}
	return strings.Join(names, " ")
}

// Input returns what the installer finds in a file.
func Input(plan stack.Plan, name string) string {
	if i := slices.IndexFunc(plan.Inputs, func(f stack.File) bool { return f.Path == name }); i >= 0 {
		return string(plan.Inputs[i].Data)
	}
	return ""
}

// Steps shows each step as "dir: script".
func Steps(steps []stack.Step) string {
	var text strings.Builder
	for _, step := range steps {
		text.WriteString(step.Dir + ": " + step.Script + "\n")
	}
	return text.String()
}

// Suites shows the suites that a plan expects to run as "dir: command", joined by "; ".
func Suites(plan stack.Plan) string {
	var lines []string
	expected, _ := census.Expected(plan)
	for _, suite := range expected {
		for _, step := range suite.Prepare {
			lines = append(lines, "before: "+step.Command)
		}
		lines = append(lines, suite.Dir+": "+suite.Command)
	}
	return strings.Join(lines, "; ")
}

// WantEqual fails the test unless got is want.
func WantEqual(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

// WantIn fails the test unless got holds each part.
func WantIn(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("no %q in:\n%s", part, got)
		}
	}
}
