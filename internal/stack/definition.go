package stack

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack/declared"
	"github.com/sandbox/sandbox/internal/stack/script"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// Definitions has, by file, the lines that decide what some suites run: the commands, the recipes and scripts
// that they lead to, and the runners' settings.
type Definitions map[string][]string

// Define reads the definitions of a plan's suites.
func Define(ctx context.Context, tree Tree, planners []Planner, suites []Suite) (Definitions, error) {
	d := definer{Repo: newRepo(ctx, tree, planners), found: Definitions{}}
	readers, dirs := declared.Readers{}, map[string]bool{}
	for _, planner := range planners {
		maps.Copy(readers, planner.TestSettings)
	}
	for _, s := range suites {
		dirs[s.Dir], dirs[s.Target] = true, true
		if d.add(s.From, s.Command+inFolder(s.Dir)); !s.Own {
			d.add(s.From, s.Stated...)
		}
		d.follow(s.Dir, script.Parse(s.Command).Calls(), 0)
	}
	var files []string
	for _, e := range tree.Entries() {
		if dirs[path.Dir(e.Path)] && readers.Of(e.Path) != nil {
			files = append(files, e.Path)
		}
	}
	const maxFiles = 200
	for _, file := range d.LoadHints(maxFiles, files) {
		d.add(file, readers.Of(file)(d.HintText(file))...)
	}
	return d.found, d.Err()
}

type definer struct {
	*Repo
	found Definitions
}

func (d definer) add(file string, lines ...string) {
	const maxLines = 2000
	d.found[file] = text.AppendNew(d.found[file], lines[:min(len(lines), maxLines-len(d.found[file]))]...)
}

// follow adds what calls lead to in the repository's Makefiles and scripts.
func (d definer) follow(dir string, calls []*script.Call, depth int) {
	const maxDepth, maxLooks = 3, 200
	for _, c := range calls {
		dir, inside := Within(dir, c.Dir)
		if !inside || depth == maxDepth || d.looks == maxLooks {
			return
		}
		var further []*script.Call
		if made, inside := readMakeCall(dir, c); inside && c.Program() == "make" {
			m := d.makefile(made.dir)
			dir, further = made.dir, m.calls(made.targets, made.given)
			for _, recipe := range further {
				d.add(m.file, strings.Join(recipe.Words, " "))
			}
		} else if file := d.scriptOf(dir, c); file != "" {
			further = script.Parse(d.Text(file)).Calls()
			d.add(file, SignificantLines(d.Text(file))...)
		}
		if len(further) > 0 {
			d.looks++
			d.follow(dir, further, depth+1)
		}
	}
}

// stopping matches a chain of commands, what runs one, and a runner's word for ending at the first failure.
var stopping = lazy.Regexp(`&&|^((make|sh|bash|tox) |\./)|` +
	`\b(run-s|npm-run-all|bail|exitfirst|maxfail|fail-?fast)\b|\s-x\b`)

// StopEarly reports whether a failed test may keep the commands from the tests after it.
func (d Definitions) StopEarly() bool {
	return slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(d))...), stopping().MatchString)
}

// A CommandEdit is how one file's Definitions differ between a base and a change.
type CommandEdit struct {
	File    string   `json:"file"`
	Removed []string `json:"removed"`
	Added   []string `json:"added"`
}

// Edits compares a base's definitions with a change's.
func (d Definitions) Edits(change Definitions) []CommandEdit {
	only := func(lines, others []string) []string {
		isShared := func(line string) bool { return slices.Contains(others, line) }
		return slices.DeleteFunc(append([]string{}, lines...), isShared)
	}
	files := slices.AppendSeq(slices.Collect(maps.Keys(d)), maps.Keys(change))
	edits := []CommandEdit{}
	for _, file := range slices.Compact(slices.Sorted(slices.Values(files))) {
		e := CommandEdit{File: file, Removed: only(d[file], change[file]), Added: only(change[file], d[file])}
		if len(e.Removed)+len(e.Added) > 0 {
			edits = append(edits, e)
		}
	}
	return edits
}
