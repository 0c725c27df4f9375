package stack

import (
	"path"
	"slices"

	"github.com/sandbox/sandbox/internal/lazy"
)

var (
	otherManifest = lazy.Regexp(`^(Gemfile|pom\.xml|build\.gradle(\.kts)?|build\.sbt|composer\.json|mix\.exs|rebar\.config|gleam\.toml|deno\.jsonc?|` +
		`Package\.swift|pubspec\.yaml|stack\.yaml|project\.clj|deps\.edn|build\.zig|shard\.yml|.+\.(csproj|fsproj|cabal))$`)
	otherSources   = []string{".rb", ".java", ".kt", ".scala", ".groovy", ".php", ".ex", ".exs", ".erl", ".gleam", ".swift", ".dart", ".hs", ".clj", ".zig", ".cr", ".cs", ".fs"}
	builtinSources = []string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".vue", ".svelte", ".py", ".go", ".rs"}
)

// Uncovered returns the manifests of stacks that have no built-in planner, if
// those stacks are what the repository is made of: it has no built-in manifest,
// or more source files in the other languages.
func Uncovered(tree Tree) []string { return newIndex(tree).uncovered() }

func (x *index) uncovered() []string {
	manifests := x.otherManifests()
	if len(manifests) == 0 || !slices.ContainsFunc(x.candidates(projectFiles...), func(dir string) bool { return !isAside(dir) }) {
		return manifests
	}
	lead := 0
	for _, e := range x.entries {
		ext := path.Ext(e.Path)
		other, builtin := slices.Contains(otherSources, ext), slices.Contains(builtinSources, ext)
		switch {
		case !other && !builtin, foreignDir().MatchString(path.Dir(e.Path)):
		case other:
			lead++
		default:
			lead--
		}
	}
	if lead > 0 {
		return manifests
	}
	return nil
}

func (x *index) otherManifests() []string {
	var manifests []string
	for _, e := range x.entries {
		if dir := path.Dir(e.Path); depth(dir) <= 2 && otherManifest().MatchString(path.Base(e.Path)) && !foreignDir().MatchString(dir) && !isAside(dir) {
			manifests = append(manifests, e.Path)
		}
	}
	return manifests
}

func (p *planner) noteLeftOut() {
	if len(p.leftOut) > 0 {
		p.note("side projects are not installed: %s", some(outermostFirst(p.leftOut)))
	}
	if manifests := p.otherManifests(); len(manifests) > 0 {
		p.note("no built-in planner covers %s", some(manifests))
	}
}
