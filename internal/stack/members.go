package stack

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// maxGlobs bounds the patterns with a wildcard in one workspace: each is tried on every manifest.
const maxGlobs = 500

// Members returns the folders with that manifest that the patterns of the
// workspace at root select. A pattern that starts with !, or is excluded, takes folders out again.
func (r *Repo) Members(root, manifest string, patterns []string, excluded ...string) []string {
	if len(patterns) == 0 { // it is asked of every crate
		return nil
	}
	selected, globs := map[string]bool{}, 0
	for i, pattern := range slices.Concat(patterns, excluded) {
		pattern, negated := strings.CutPrefix(pattern, "!")
		negated = negated || i >= len(patterns)
		pattern = strings.ReplaceAll(pattern, `\`, "/")
		dir, inside := Within(root, pattern)
		if !inside || r.Err() != nil {
			continue
		}
		if !strings.ContainsAny(pattern, "*?[{") {
			selected[dir] = !negated
			continue
		}
		if globs++; globs > maxGlobs {
			r.Fail(path.Join(root, manifest), "the workspace has more than the limit of %d patterns", maxGlobs)
		}
		glob := compileGlob(dir)
		for _, dir := range r.holding(manifest) {
			if glob != nil && glob.MatchString(dir+"/") && !strings.Contains(dir, "node_modules") {
				selected[dir] = !negated
			}
		}
	}
	isOther := func(dir string) bool { return !selected[dir] || dir == root }
	return slices.DeleteFunc(slices.Clone(r.holding(manifest)), isOther)
}

// The replacer sees a pattern after regexp.QuoteMeta.
var globToRegexp = strings.NewReplacer(
	`\*\*/`, `([^/]+/)*`, `\*`, `[^/]*`, `\?`, `[^/]`, `\{`, `(`, `\}`, `)`, `,`, `|`, `\[`, `[`, `\]`, `]`)

// compileGlob returns nil for a malformed pattern, which matches nothing.
func compileGlob(pattern string) *regexp.Regexp {
	glob, _ := regexp.Compile("^(" + globToRegexp.Replace(regexp.QuoteMeta(pattern+"/")) + ")$")
	return glob
}
