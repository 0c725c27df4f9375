package stack

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/sandbox/settings"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// OwnDir holds the inputs that we add to the repository's.
const OwnDir = ".sandbox-install"

const maxNotes = 40

//go:embed install.sh
var installFunctions string

// A Repo is a repository that is being planned. It keeps its first error. After
// that every file reads as empty, so planners need not check as they go.
type Repo struct {
	*Index
	// Plan is for the planners to fill in, apart from its Inputs.
	Plan Plan
	Given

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

	planners []Planner
	// planner is the index of the one that is at work.
	planner   int
	jobs      *[]WorkflowJob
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

func newRepo(ctx context.Context, tree Tree, planners []Planner) *Repo {
	return &Repo{
		Index: NewIndex(tree), ctx: ctx, tree: tree,
		files: map[string]File{}, documents: map[string]*markup.Node{},
		inputs: map[string]File{}, tracked: map[string]bool{}, stubDirs: map[string]bool{},
		embedded: map[project]bool{}, optional: map[project]bool{},
		planners: planners, makefiles: map[string]*makefile{}, recipes: map[string][]Suite{},
	}
}

// Run has the planners plan a tree in turn, having read in one call what they will
// ordinarily need. With an error the plan has only the runtimes, as far as they could be told.
func Run(ctx context.Context, tree Tree, planners []Planner, given Given) (Plan, error) {
	r := newRepo(ctx, tree, planners)
	r.Given, r.Plan.AsOf = given, given.AsOf
	wanted := slices.Concat(r.workflowFiles(), toolFiles, makefileNames, testScripts,
		[]string{settings.RepoFile, travisFile, dockerfile})
	for _, planner := range planners {
		dirs := slices.DeleteFunc(r.Candidates(planner.Manifests...), IsSideFolder)
		if len(dirs) > 0 {
			r.hasRoot = r.hasRoot || dirs[0] == "."
			dirs = append(dirs[:min(len(dirs), maxProjects)], ".")
		}
		names := slices.Concat(planner.Manifests, planner.Settings, planner.Toolchain.Files)
		wanted = slices.Concat(wanted, InEach(dirs, names...), planner.RootFiles)
	}
	r.Load(r.Small(maxPrefetchBytes, wanted...)...)
	r.readSettings()
	for r.planner = range planners {
		r.current().Plan(r)
	}
	return r.finish()
}

func (r *Repo) current() *Planner { return &r.planners[r.planner] }

// LaterStackApplies reports whether a stack that has yet to be planned has a manifest here.
func (r *Repo) LaterStackApplies() bool {
	applies := func(p Planner) bool { return len(r.Candidates(p.Manifests...)) > 0 }
	return slices.ContainsFunc(r.planners[r.planner+1:], applies)
}

func (r *Repo) finish() (Plan, error) {
	r.Plan.Manifests = r.manifests()
	for _, runtime := range r.Plan.Runtimes {
		if runtime.Version != "" {
			r.Plan.Base = append(r.Plan.Base, string(runtime.Stack)+" "+runtime.Version)
		}
	}
	r.Plan.Base = append(r.Plan.Base, r.Plan.Packages...)
	if len(r.uninstalled) > 0 {
		r.Note("side projects are not installed: %s", text.Some(OutermostFirst(r.uninstalled)))
	}
	if r.Err() != nil {
		return Plan{Runtimes: r.Plan.Runtimes}, r.err
	}
	for _, name := range slices.Sorted(maps.Keys(r.inputs)) {
		input := r.inputs[name]
		if part := r.Plan.withheld[name]; part != nil {
			input.Data = part.Trim(input.Data)
		}
		r.Plan.Inputs = append(r.Plan.Inputs, input)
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
	return InBox(OwnDir, name)
}

// Install adds a step that calls the stack's Functions, or those of install.sh. A side
// project's failure is a note, so that it does not cost the user the main one.
func (r *Repo) Install(name, dir string, calls ...string) {
	stack := r.current()
	prefixes := fmt.Sprintf("note_prefix=%s degraded_prefix=%s\n", shell.Quote(NotePrefix), shell.Quote(DegradedPrefix))
	if dir != "." && r.hasRoot {
		r.optional[project{stack.Name, dir}] = true
		marker := markerOf(stack.Name, dir)
		calls = slices.Concat([]string{"mkdir -p " + FailedInstalls, ": >" + marker}, calls, []string{"rm " + marker})
		calls = []string{shell.Join("optional", name+" in "+dir, strings.Join(calls, "\n"))}
	}
	script := ". " + r.Generate("common.sh", prefixes+installFunctions) + "\n" +
		". " + r.Generate(string(stack.Name)+".sh", stack.Functions) + "\n" + strings.Join(calls, "\n")
	r.Plan.Install = append(r.Plan.Install, Step{Name: name, Dir: dir, Script: script})
}

// Embed says that the project of a stack in dir is a part of another's, as the
// crate of a Python extension is. It is installed, and tested only through that one.
func (r *Repo) Embed(stack Name, dir string) { r.embedded[project{stack, dir}] = true }

// IsEmbedded reports whether Embed has been called for a project.
func (r *Repo) IsEmbedded(stack Name, dir string) bool { return r.embedded[project{stack, dir}] }

// Hide keeps what matches a line of a .gitignore out of git's sight in each box.
func (r *Repo) Hide(name, pattern string) {
	const format = `[ ! -d .git/info ] || grep -qsxF %[1]s .git/info/exclude || printf '\n%%s\n' %[1]s >>.git/info/exclude`
	script := fmt.Sprintf(format, shell.Quote(pattern))
	r.Plan.Link = append(r.Plan.Link, Step{Name: "hide " + name + " from git", Dir: ".", Script: script})
}
