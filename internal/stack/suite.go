package stack

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// Origin is where a suite comes from. Suites are considered in this order.
type Origin int

// The origins. All but the last are the repository's own word.
const (
	// FromManifest is a stack's one standard entry to the tests at the top, such as `npm test`.
	FromManifest Origin = iota
	FromWorkflow
	// FromSettings is another command that a project's settings give, as tox's do.
	FromSettings
	// FromRecipe is a Makefile's target, or a test script.
	FromRecipe
	// Fallback runs all of a project's tests, if the repository's commands have not.
	Fallback
)

// A Selection tells apart the commands that run different tests.
type Selection struct {
	// Variant is what chooses within files: tags, features, marks, a filter.
	Variant string
	// Paths is the runner, and what chooses among files.
	Paths string
}

// Suite is a command that runs tests. Package census decides which of a plan's are run.
type Suite struct {
	Dir     string // relative to the repository
	Command string // shell text
	From    string // the file that says so
	Origin  Origin
	Meaning
	// Env (NAME=value) and Path (put before the box's PATH) hold for the command.
	Env  []string
	Path []string
	// Defaults are more Env, for the names that the box has no value for.
	Defaults []string
	// Stated are the variables of the settings. They outrank the others, and a value may be a secret.
	Stated []string
	// Own is set for the user's own command.
	Own bool
	// Prepare are the steps that come before it in a workflow.
	Prepare []Preparation
}

// A Preparation is a workflow's step that the tests may rely on.
type Preparation struct {
	Dir, Command, From string
	// Build is set for the project's own build, whose failure is the repository's.
	Build bool
}

// A Project is a folder whose tests one stack's runners run.
type Project struct {
	Stack Name
	Dir   string
	// Members are the folders of the other projects of its workspace.
	Members []string
	// Tests are the files that are named as tests are. One is a test file if Holds matches its text.
	Tests []TestFile
	Holds *regexp.Regexp
	// Env and Path hold for each of its suites.
	Env, Path []string
	// Marker, if set, is a file that is in the box only if the project's install failed.
	Marker string
}

// A TestFile has run if a runner has reported from its Place: itself, or its package or module.
type TestFile struct{ Path, Place string }

// LeftOut is a project, a test file or a command that is not run.
type LeftOut struct {
	Path   string `json:"path"` // relative to the repository
	Reason string `json:"reason"`
	// Ours is set if we leave it out, and not the repository. The verdict is then never a pass.
	Ours bool `json:"ours"`
	// Unreached is set for a test file from which no runner has reported.
	Unreached bool `json:"-"`
}

// ProjectFinder returns a function that gives the index of a stack's innermost project that holds a path, or -1.
func (p *Plan) ProjectFinder() func(stack Name, file string) int {
	indexes := map[project]int{}
	for i, q := range slices.Backward(p.Projects) {
		indexes[project{q.Stack, q.Dir}] = i
	}
	return func(stack Name, file string) int {
		for _, dir := range Ancestors(file) {
			if i, found := indexes[project{stack, dir}]; found {
				return i
			}
		}
		return -1
	}
}

// Shown returns the part of a suite that users see.
func (s Suite) Shown() sandbox.Suite {
	return sandbox.Suite{Dir: s.Dir, Command: s.Command, From: s.From}
}

// PathScript is shell text that puts the suite's Path in effect.
func (s Suite) PathScript() string {
	dirs := slices.DeleteFunc(slices.Clone(s.Path), func(dir string) bool { return strings.Contains(dir, ":") })
	if len(dirs) == 0 {
		return ""
	}
	return "PATH=" + shell.Quote(strings.Join(dirs, ":")) + ":$PATH\n"
}

// AddSuite adds a command for the tests of a stack's project.
func (r *Repo) AddSuite(stack Name, suite Suite) {
	if suite.Stack, suite.Target = stack, cmp.Or(suite.Target, suite.Dir); r.IsEmbedded(stack, suite.Dir) {
		return
	}
	if suite.Origin == FromManifest && suite.Target != "." { // a command further up may run it
		suite.Origin = Fallback
	}
	r.Plan.Suites = append(r.Plan.Suites, suite)
}
