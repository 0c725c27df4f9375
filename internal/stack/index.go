package stack

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// maxPathBytes bounds a path in a manifest.
const maxPathBytes = 1024

// notOwnNames are those of folders that surely hold copies or test data.
const notOwnNames = `\.[^/]+|node_modules|bower_components|vendor(ed)?|third[-_]?party|test[-_]?data|[^/]*fixtures?|` +
	`[^/]*\{\{[^/]*|venv|site-packages`

var (
	notOwnDir  = lazy.Regexp(`(?i)(^|/)(` + notOwnNames + `)(/|$)`)
	foreignDir = lazy.Regexp(`(?i)(^|/)(` + notOwnNames + `|_[^/]+|templates?|dist|build|target)(/|$)`)
	sideFolder = lazy.Regexp(`(?i)(^|/)(examples?|samples?|demos?|playgrounds?|tests?|spec|e2e|docs?|website|` +
		`bench(es|marks?)?|fuzz)(/|$)`)
)

// IsForeign reports whether a folder holds copies or test data, whose manifests
// are not the repository's.
func IsForeign(dir string) bool { return foreignDir().MatchString(dir) }

// IsSideFolder reports whether a folder holds projects that the repository's tests do not need.
func IsSideFolder(dir string) bool { return sideFolder().MatchString(dir) }

// An Index answers questions about a tree's paths.
type Index struct {
	entries []Entry
	holders map[string][]string
}

// NewIndex reads no file.
func NewIndex(tree Tree) *Index {
	return &Index{entries: tree.Entries(), holders: map[string][]string{}}
}

func (x *Index) search(file string) int {
	return sort.Search(len(x.entries), func(i int) bool { return x.entries[i].Path >= file })
}

// Entry looks up a file or a link.
func (x *Index) Entry(file string) (Entry, bool) {
	if i := x.search(file); i < len(x.entries) && x.entries[i].Path == file {
		return x.entries[i], true
	}
	return Entry{}, false
}

// Has reports whether the parts, joined, name a file or a link.
func (x *Index) Has(parts ...string) bool {
	_, ok := x.Entry(path.Join(parts...))
	return ok
}

// Small returns those of the paths that are regular files of at most limit
// bytes. Reading one, for a hint, can then fail no plan.
func (x *Index) Small(limit int64, files ...string) []string {
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		e, exists := x.Entry(file)
		return !exists || e.Link || e.Size > limit
	})
}

// Under returns the entries below a folder, at any depth.
func (x *Index) Under(dir string) []Entry {
	if dir == "." {
		return x.entries
	}
	return x.entries[x.search(dir+"/"):x.search(dir+"0")] // '0' follows '/'
}

// FilesUnder returns the paths below a folder that match, relative to which the pattern is tried.
func (x *Index) FilesUnder(dir string, pattern *regexp.Regexp) []string {
	var files []string
	for _, e := range x.Under(dir) {
		if pattern.MatchString(Relative(dir, e.Path)) {
			files = append(files, e.Path)
		}
	}
	return files
}

// holding returns the folders with a file whose name matches a pattern.
func (x *Index) holding(pattern string) []string {
	dirs, known := x.holders[pattern]
	if !known {
		end := pattern[strings.LastIndexAny(pattern, "*?]")+1:]
		for _, e := range x.entries {
			if !strings.HasSuffix(e.Path, end) {
				continue
			}
			if matched, _ := path.Match(pattern, path.Base(e.Path)); matched { // our patterns are well formed
				dirs = append(dirs, path.Dir(e.Path))
			}
		}
		x.holders[pattern] = dirs
	}
	return dirs
}

// Candidates returns the folders that hold one of the manifests, outermost first.
func (x *Index) Candidates(patterns ...string) []string {
	var dirs []string
	for _, pattern := range patterns {
		dirs = append(dirs, x.holding(pattern)...)
	}
	return OutermostFirst(slices.DeleteFunc(dirs, IsForeign))
}

// OutermostFirst sorts folders in place, and drops repeats.
func OutermostFirst(dirs []string) []string {
	slices.SortFunc(dirs, func(a, b string) int { return cmp.Or(Depth(a)-Depth(b), strings.Compare(a, b)) })
	return slices.Compact(dirs)
}

// Depth is 0 for the repository's root.
func Depth(dir string) int {
	if dir == "." {
		return 0
	}
	return 1 + strings.Count(dir, "/")
}

// Relative returns the path of a file below dir, as seen from there.
func Relative(dir, file string) string { return strings.TrimPrefix(file, dir+"/") }

var absolute = lazy.Regexp(`^([/~]|[A-Za-z]:/)`)

// Within resolves a path that a manifest in dir names, and reports whether it stays in the tree.
func Within(dir, name string) (string, bool) {
	name = strings.ReplaceAll(name, `\`, "/")
	joined := path.Join(dir, name)
	isPlain := len(name) <= maxPathBytes && !absolute().MatchString(name) && !strings.Contains(joined, "\x00")
	return joined, isPlain && !strings.HasPrefix(joined+"/", "../")
}

// AllWithin is Within for many names. It leaves out those that are empty, or lead out of the tree.
func AllWithin(dir string, names ...string) (files []string) {
	for _, name := range names {
		if file, inside := Within(dir, name); inside && name != "" {
			files = append(files, file)
		}
	}
	return files
}

// InBox returns the path that a box has for the repository's file whose parts are given.
func InBox(parts ...string) string { return path.Join(sandbox.RepoDir, path.Join(parts...)) }

// Ancestors returns dir and the folders above it, innermost first.
func Ancestors(dir string) []string {
	dirs := []string{dir}
	for dir != "." {
		dir = path.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

// InEach joins each of the names to each of the folders.
func InEach(dirs []string, names ...string) []string {
	var files []string
	for _, dir := range dirs {
		for _, name := range names {
			files = append(files, path.Join(dir, name))
		}
	}
	return files
}
