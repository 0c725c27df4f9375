package stack

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// OwnDir holds the inputs that we add to the repository's.
const OwnDir = ".sandbox-install"

// AsOfVariable is set in a box whose dependencies were resolved as of a time.
const AsOfVariable = "CA_SANDBOX_AS_OF"

const maxNotes = 40

//go:embed install.sh
var installFunctions string

// A Repo is a repository that is being planned. It keeps its first error. After
// that every file reads as empty, so planners need not check as they go.
type Repo struct {
	*Index
	// Plan is for the planners to fill in, apart from its Inputs.
	Plan Plan
	// AsOf, if set, is a time in RFC 3339 after which nothing unlocked may have been published.
	AsOf string

	ctx       context.Context
	tree      Tree
	err       error
	files     map[string]File // what has been read
	documents map[string]*markup.Node
	budget    markup.Budget
	// The bytes read from the tree, decoded for planners, and given to the installer.
	readBytes, textBytes, inputBytes int64

	inputs   map[string]File
	tracked  map[string]bool
	stubDirs map[string]bool
	embedded map[project]bool
	hasRoot  bool
	// optional are the projects whose installs may fail, and uninstalled the folders that get none.
	optional    map[project]bool
	uninstalled []string

	planners  []Planner
	jobs      *[]Job
	stated    *[]Suite
	makefiles map[string]*makefile
	recipes   map[string][]Suite
	// How many recipes and scripts were looked into, and how much of the workflows' steps was read.
	looks, stepBytes int
}

type project struct {
	stack Name
	dir   string
}

// Open returns a Repo for the planners, having read in one call what they will
// ordinarily need.
func Open(ctx context.Context, tree Tree, planners []Planner) *Repo {
	r := &Repo{
		Index: NewIndex(tree), ctx: ctx, tree: tree, files: map[string]File{}, documents: map[string]*markup.Node{},
		inputs: map[string]File{}, tracked: map[string]bool{}, stubDirs: map[string]bool{},
		embedded: map[project]bool{}, optional: map[project]bool{},
		planners: planners, makefiles: map[string]*makefile{}, recipes: map[string][]Suite{},
	}
	wanted := append(r.workflowFiles(), InEach([]string{"."}, slices.Concat(toolFiles, makefileNames, testScripts)...)...)
	for _, planner := range planners {
		dirs := slices.DeleteFunc(r.Candidates(planner.Manifests...), IsAside)
		if len(dirs) > 0 {
			r.hasRoot = r.hasRoot || dirs[0] == "."
			dirs = append(dirs[:min(len(dirs), maxProjects)], ".")
		}
		wanted = append(wanted, InEach(dirs, slices.Concat(planner.Manifests, planner.Settings)...)...)
		wanted = append(wanted, planner.RootFiles...)
	}
	r.Load(r.Small(maxPrefetchBytes, wanted...)...)
	return r
}

// Finish returns the plan. With an error it has only the runtimes, as far as they could be told.
func (r *Repo) Finish() (Plan, error) {
	if len(r.uninstalled) > 0 {
		r.Note("side projects are not installed: %s", text.Some(OutermostFirst(r.uninstalled)))
	}
	if r.Err() != nil {
		return Plan{Runtimes: r.Plan.Runtimes}, r.err
	}
	for _, name := range slices.Sorted(maps.Keys(r.inputs)) {
		r.Plan.Inputs = append(r.Plan.Inputs, r.inputs[name])
	}
	return r.Plan, nil
}

// Err returns the first error, which may be a cancel. Long loops check it.
func (r *Repo) Err() error {
	if r.err == nil {
		r.err = context.Cause(r.ctx)
	}
	return r.err
}

// Fail records a fault in one of the repository's files.
func (r *Repo) Fail(file, format string, args ...any) {
	if r.err == nil {
		r.err = sandbox.WithHint(fmt.Errorf("%s: %s", file, fmt.Sprintf(format, args...)),
			"fix that file, or use `--builder none` for a box without dependencies")
	}
}

// Note adds a note for the user, once.
func (r *Repo) Note(format string, args ...any) {
	if len(r.Plan.Notes) < maxNotes {
		r.Plan.Notes = text.AppendNew(r.Plan.Notes, fmt.Sprintf(format, args...))
	}
}

// Setenv adds to the plan's Env.
func (r *Repo) Setenv(pairs ...string) { r.Plan.Env = text.AppendNew(r.Plan.Env, pairs...) }

// SetOffline adds to the plan's Offline.
func (r *Repo) SetOffline(pairs ...string) { r.Plan.Offline = text.AppendNew(r.Plan.Offline, pairs...) }

// AddPath adds to the plan's Path, unless PATH cannot hold the name.
func (r *Repo) AddPath(dir string) {
	if !strings.ContainsAny(dir, ":\n\r") {
		r.Plan.Path = text.AppendNew(r.Plan.Path, dir)
	}
}

// Generate gives the installer a file of ours, and returns its path there. One
// that holds any of the repository's text has a name that ends in .txt.
func (r *Repo) Generate(name, content string) string {
	r.Put(OwnDir+"/"+name, content)
	return sandbox.RepoDir + "/" + OwnDir + "/" + name
}

// Functions is a stack's script of shell functions for its Install steps.
type Functions struct {
	Stack  Name
	Script string
}

// Install adds a step that calls functions, or those of install.sh. A side
// project's failure is a note, so that it does not cost the user the main one.
func (r *Repo) Install(functions Functions, name, dir string, calls ...string) {
	prefixes := fmt.Sprintf("note_prefix=%s degraded_prefix=%s\n", shell.Quote(NotePrefix), shell.Quote(DegradedPrefix))
	lines := []string{
		". " + r.Generate("common.sh", prefixes+installFunctions),
		". " + r.Generate(string(functions.Stack)+".sh", functions.Script),
	}
	if dir != "." && r.hasRoot {
		r.optional[project{functions.Stack, dir}] = true
		marker := markerOf(functions.Stack, dir)
		calls = slices.Concat([]string{"mkdir -p " + FailedInstalls, ": >" + marker}, calls, []string{"rm " + marker})
		calls = []string{shell.Join("optional", name+" in "+dir, strings.Join(calls, "\n"))}
	}
	r.Plan.Install = append(r.Plan.Install, Step{Name: name, Dir: dir, Script: strings.Join(append(lines, calls...), "\n")})
}

// Embed says that the project of a stack in dir is a part of another's, as the
// crate of a Python extension is. It is installed, and tested only through that one.
func (r *Repo) Embed(stack Name, dir string) { r.embedded[project{stack, dir}] = true }

// IsEmbedded reports whether Embed has been called for a project.
func (r *Repo) IsEmbedded(stack Name, dir string) bool { return r.embedded[project{stack, dir}] }

// Hide keeps what matches a line of a .gitignore out of git's sight in each box.
func (r *Repo) Hide(name, pattern string) {
	script := fmt.Sprintf(`[ ! -d .git/info ] || grep -qsxF %[1]s .git/info/exclude || printf '\n%%s\n' %[1]s >>.git/info/exclude`, shell.Quote(pattern))
	r.Plan.Link = append(r.Plan.Link, Step{Name: "hide " + name + " from git", Dir: ".", Script: script})
}

// Unlocked says that a project has no lockfile, and returns AsOf. A manager that
// cannot resolve as of a time is named, for a note.
func (r *Repo) Unlocked(dir, unable string) string {
	if unable == "" {
		if r.Plan.Unlocked = true; r.AsOf != "" {
			r.Setenv(AsOfVariable + "=" + r.AsOf)
		}
		return r.AsOf
	}
	if r.AsOf != "" {
		r.Note("--as-of has no effect on the project in %s: %s cannot resolve as of a day", dir, unable)
	}
	return ""
}
