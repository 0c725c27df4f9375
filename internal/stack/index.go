package stack

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
)

// maxPathBytes bounds a path in a manifest.
const maxPathBytes = 1024

// Projects that no manifest refers to are installed within these bounds.
const (
	maxProjectDepth = 4
	maxProjects     = 24 // of one stack
)

var (
	// foreignDir holds copies and test data: their manifests are not the repository's.
	foreignDir = lazy.Regexp(`(?i)(^|/)([._][^/]+|node_modules|bower_components|vendor(ed)?|third[-_]?party|test[-_]?data|[^/]*fixtures?|[^/]*\{\{[^/]*|templates?|dist|build|target|venv|site-packages)(/|$)`)
	// asideDir holds projects that the repository's tests do not need.
	asideDir = lazy.Regexp(`(?i)(^|/)(examples?|samples?|demos?|playgrounds?|tests?|spec|e2e|docs?|website|bench(es|marks?)?|fuzz)(/|$)`)
)

// An index answers questions about a tree's paths.
type index struct {
	entries []Entry
	byName  map[string][]string // manifest's name to the folders that hold one
	leftOut []string
}

func newIndex(tree Tree) *index {
	x := &index{entries: tree.Entries(), byName: map[string][]string{}}
	for _, e := range x.entries {
		if name := manifestName(e.Path); name != "" {
			x.byName[name] = append(x.byName[name], path.Dir(e.Path))
		}
	}
	return x
}

// anyRequirements stands for all the names that a requirements file can have.
const anyRequirements = "requirements*.txt"

var projectFiles = []string{"package.json", "pyproject.toml", "setup.py", "setup.cfg", "Pipfile", anyRequirements, "go.mod", "go.work", "Cargo.toml"}

func manifestName(file string) string {
	name := path.Base(file)
	if slices.Contains(projectFiles, name) {
		return name
	}
	if strings.Contains(file, "requirements") && requirementsName().MatchString(name) {
		return anyRequirements
	}
	return ""
}

func (x *index) search(file string) int {
	return sort.Search(len(x.entries), func(i int) bool { return x.entries[i].Path >= file })
}

func (x *index) entry(file string) (Entry, bool) {
	if i := x.search(file); i < len(x.entries) && x.entries[i].Path == file {
		return x.entries[i], true
	}
	return Entry{}, false
}

func (x *index) has(parts ...string) bool {
	_, ok := x.entry(path.Join(parts...))
	return ok
}

// under returns the entries below a folder, at any depth.
func (x *index) under(dir string) []Entry {
	if dir == "." {
		return x.entries
	}
	return x.entries[x.search(dir+"/"):x.search(dir+"0")] // '0' follows '/'
}

// filesUnder returns the paths below a folder that match, relative to which the pattern is tried.
func (x *index) filesUnder(dir string, pattern *regexp.Regexp) []string {
	var files []string
	for _, e := range x.under(dir) {
		if pattern.MatchString(relative(dir, e.Path)) {
			files = append(files, e.Path)
		}
	}
	return files
}

func (x *index) hasRootProject() bool {
	return slices.ContainsFunc(projectFiles, func(name string) bool { return slices.Contains(x.byName[name], ".") })
}

func depth(dir string) int {
	if dir == "." {
		return 0
	}
	return 1 + strings.Count(dir, "/")
}

func relative(dir, file string) string { return strings.TrimPrefix(file, dir+"/") }

// candidates returns the folders that hold one of the manifests, outermost first.
func (x *index) candidates(names ...string) []string {
	var dirs []string
	for _, name := range names {
		dirs = append(dirs, x.byName[name]...)
	}
	return outermostFirst(slices.DeleteFunc(dirs, foreignDir().MatchString))
}

func outermostFirst(dirs []string) []string {
	slices.SortFunc(dirs, func(a, b string) int { return cmp.Or(depth(a)-depth(b), strings.Compare(a, b)) })
	return slices.Compact(dirs)
}

func isAside(dir string) bool { return depth(dir) > maxProjectDepth || asideDir().MatchString(dir) }

// eachProject calls plan for the folders that are projects in their own right.
// plan adds to claimed the folders that a project takes in, such as its members.
func (x *index) eachProject(dirs []string, plan func(dir string, claimed map[string]bool)) {
	claimed, count := map[string]bool{}, 0
	var skipped []string
	for _, dir := range dirs {
		switch {
		case claimed[dir]:
		case isAside(dir) || count == maxProjects:
			skipped = append(skipped, dir)
		default:
			count++
			plan(dir, claimed)
		}
	}
	x.leftOut = append(x.leftOut, slices.DeleteFunc(skipped, func(dir string) bool { return claimed[dir] })...)
}

// members returns the folders with that manifest that a workspace's patterns
// select. A pattern that starts with ! takes folders out again.
func (x *index) members(root, manifest string, patterns []string) []string {
	selected := map[string]bool{}
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		pattern = strings.ReplaceAll(pattern, `\`, "/")
		if dir, ok := within(root, pattern); ok && !strings.ContainsAny(pattern, "*?[{") {
			selected[dir] = !negated
			continue
		}
		glob := compileGlob(path.Join(root, pattern))
		for _, dir := range x.byName[manifest] {
			if glob != nil && glob.MatchString(dir+"/") && !strings.Contains(dir, "node_modules") {
				selected[dir] = !negated
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(x.byName[manifest]), func(dir string) bool { return !selected[dir] || dir == root })
}

// The replacer sees a pattern after regexp.QuoteMeta.
var globToRegexp = strings.NewReplacer(`\*\*/`, `([^/]+/)*`, `\*`, `[^/]*`, `\?`, `[^/]`, `\{`, `(`, `\}`, `)`, `,`, `|`, `\[`, `[`, `\]`, `]`)

// compileGlob returns nil for a malformed pattern, which matches nothing.
func compileGlob(pattern string) *regexp.Regexp {
	glob, _ := regexp.Compile("^(" + globToRegexp.Replace(regexp.QuoteMeta(pattern+"/")) + ")$")
	return glob
}

var absolute = lazy.Regexp(`^([/~]|[A-Za-z]:/)`)

// within resolves a path that a manifest in dir names, and reports whether it stays in the tree.
func within(dir, name string) (string, bool) {
	name = strings.ReplaceAll(name, `\`, "/")
	joined := path.Join(dir, name)
	return joined, len(name) <= maxPathBytes && !absolute().MatchString(name) && joined != ".." && !strings.HasPrefix(joined, "../") && !strings.Contains(joined, "\x00")
}

// ancestors returns dir and the folders above it, innermost first.
func ancestors(dir string) []string {
	dirs := []string{dir}
	for dir != "." {
		dir = path.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

func inEach(dirs []string, names ...string) []string {
	var files []string
	for _, dir := range dirs {
		for _, name := range names {
			files = append(files, path.Join(dir, name))
		}
	}
	return files
}
