package stack

import (
	"context"
	"embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/shell"
)

// Places in the installer and in the box.
const (
	repoDir = "/work/repo"
	homeDir = "/home/sbx"
	// ownDir holds the inputs that we add to the repository's.
	ownDir = ".sandbox-install"
)

//go:embed scripts
var scripts embed.FS

// Builtin plans the installation of a repository's Node, Python, Go and Rust
// dependencies. A repository with none of them gets a plan with no steps.
func Builtin(ctx context.Context, tree Tree) (Plan, error) {
	p := &planner{ctx: ctx, index: newIndex(tree), tree: tree, files: map[string]File{}, inputs: map[string]File{}, stubDirs: map[string]bool{}}
	p.prefetch()
	p.planNode()
	p.planPython()
	p.planGo()
	p.planRust()
	p.noteLeftOut()
	if p.err != nil {
		return Plan{}, p.err
	}
	for _, name := range slices.Sorted(maps.Keys(p.inputs)) {
		p.plan.Inputs = append(p.plan.Inputs, p.inputs[name])
	}
	return p.plan, nil
}

// A planner keeps its first error. After that every file reads as empty, so the
// stacks' planners need not check as they go.
type planner struct {
	*index
	ctx       context.Context
	tree      Tree
	files     map[string]File // what has been read
	readBytes int64
	// referenced counts the requirements that manifests take from elsewhere.
	referenced int
	inputs     map[string]File
	stubDirs   map[string]bool
	plan       Plan
	err        error
}

// fail records a fault in one of the repository's files.
func (p *planner) fail(file, format string, args ...any) {
	if p.err == nil {
		p.err = sandbox.WithHint(fmt.Errorf("%s: %s", file, fmt.Sprintf(format, args...)),
			"fix that file, or use `--builder none` for a box without dependencies")
	}
}

func (p *planner) note(format string, args ...any) {
	p.plan.Notes = appendNew(p.plan.Notes, fmt.Sprintf(format, args...))
}

func (p *planner) setenv(pairs ...string) { p.plan.Env = appendNew(p.plan.Env, pairs...) }
func (p *planner) addPath(dirs ...string) { p.plan.Path = appendNew(p.plan.Path, dirs...) }

// appendNew appends the items that a short list lacks.
func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func script(name string) string {
	data, _ := scripts.ReadFile("scripts/" + name)
	return string(data)
}

// generate gives the installer a file of ours, and returns its path there.
func (p *planner) generate(name, content string) string {
	p.put(ownDir+"/"+name, content)
	return repoDir + "/" + ownDir + "/" + name
}

// install adds a step that calls the functions of a stack's script. A side
// project's failure is a note, so that it does not cost the user the main one.
func (p *planner) install(stack Name, name, dir string, calls ...string) {
	lines := []string{
		". " + p.generate("common.sh", "note_prefix="+shell.Quote(NotePrefix)+"\n"+script("common.sh")),
		". " + p.generate(string(stack)+".sh", script(string(stack)+".sh")),
	}
	if dir != "." && p.hasRootProject() {
		calls = []string{shell.Join("optional", name+" in "+dir, strings.Join(calls, "\n"))}
	}
	p.plan.Install = append(p.plan.Install, Step{Name: name, Dir: dir, Script: strings.Join(append(lines, calls...), "\n")})
}

// link adds a step that calls the functions of link.sh in the box.
func (p *planner) link(name string, calls ...string) {
	p.plan.Link = append(p.plan.Link, Step{Name: name, Dir: ".", Script: script("link.sh") + strings.Join(calls, "\n")})
}

// some names the first few of a list.
func some(names []string) string {
	const shown = 3
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
