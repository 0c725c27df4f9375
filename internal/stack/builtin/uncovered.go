package builtin

import (
	"path"
	"slices"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/stack"
)

var (
	otherManifest = lazy.Regexp(`^(Gemfile|build\.sbt|composer\.json|mix\.exs|rebar\.config|gleam\.toml|deno\.jsonc?|` +
		`Package\.swift|pubspec\.yaml|stack\.yaml|project\.clj|deps\.edn|build\.zig|shard\.yml|.+\.(csproj|fsproj|cabal))$`)
	otherSources = []string{".rb", ".scala", ".php", ".ex", ".exs", ".erl", ".gleam", ".swift", ".dart", ".hs", ".clj", ".zig", ".cr", ".cs", ".fs"}
)

// Uncovered returns the manifests of stacks that have no built-in planner, if
// those stacks are what the repository is made of: it has no built-in manifest,
// or more source files in the other languages.
func Uncovered(tree stack.Tree) []string {
	x := stack.NewIndex(tree)
	var known, sources []string
	for _, planner := range planners {
		known, sources = append(known, planner.Manifests...), append(sources, planner.Sources...)
	}
	manifests := otherManifests(x)
	if len(manifests) == 0 || len(slices.DeleteFunc(x.Candidates(known...), stack.IsAside)) == 0 {
		return manifests
	}
	lead := 0
	for _, e := range x.Under(".") {
		ext := path.Ext(e.Path)
		other, builtin := slices.Contains(otherSources, ext), slices.Contains(sources, ext)
		switch {
		case !other && !builtin, stack.IsForeign(path.Dir(e.Path)):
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

func otherManifests(x *stack.Index) []string {
	var manifests []string
	for _, e := range x.Under(".") {
		if dir := path.Dir(e.Path); stack.Depth(dir) <= 2 && otherManifest().MatchString(path.Base(e.Path)) && !stack.IsForeign(dir) && !stack.IsAside(dir) {
			manifests = append(manifests, e.Path)
		}
	}
	return manifests
}
