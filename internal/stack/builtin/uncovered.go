package builtin

import (
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

var (
	otherManifest = lazy.Regexp(`^(Gemfile|build\.sbt|composer\.json|mix\.exs|rebar\.config|gleam\.toml|deno\.jsonc?|` +
		`Package\.swift|pubspec\.yaml|stack\.yaml|project\.clj|deps\.edn|build\.zig|shard\.yml|.+\.(csproj|fsproj|cabal))$`)
	otherSources = strings.Fields(".rb .scala .php .ex .exs .erl .gleam .swift .dart .hs .clj .zig .cr .cs .fs")
)

// Uncovered returns the manifests of stacks that have no built-in planner, if
// those stacks are what the repository is made of: it has no built-in manifest,
// or more source files in the other languages.
func Uncovered(tree stack.Tree) []string { return uncovered(stack.NewIndex(tree)) }

func uncovered(x *stack.Index) []string {
	var known, sources []string
	for _, planner := range stacks {
		known, sources = append(known, planner.Manifests...), append(sources, planner.Sources...)
	}
	manifests := otherManifests(x)
	if len(manifests) == 0 || len(slices.DeleteFunc(x.Candidates(known...), stack.IsSideFolder)) == 0 {
		return manifests
	}
	lead := 0
	for _, e := range x.Under(".") {
		ext := path.Ext(e.Path)
		other, builtin := slices.Contains(otherSources, ext), slices.Contains(sources, ext)
		switch {
		case !other && !builtin, stack.IsForeign(path.Dir(e.Path)):
		case builtin:
			lead--
		default:
			lead++
		}
	}
	if lead > 0 {
		return manifests
	}
	return nil
}

// noteUncovered names the projects of other stacks. Where the repository is mostly
// theirs and no command of its own may test them, its tests have not been run.
func noteUncovered(r *stack.Repo) {
	manifests := otherManifests(r.Index)
	if len(manifests) == 0 {
		return
	}
	r.Note("no built-in planner covers %s", text.Some(manifests))
	isOwnWord := func(s stack.Suite) bool { return s.Stack == "" }
	if slices.ContainsFunc(r.Plan.Suites, isOwnWord) || len(r.Settings.Commands()) > 0 {
		return
	}
	left := stack.LeftOut{Reason: "we know no test command of its stack", Ours: len(uncovered(r.Index)) > 0}
	for _, manifest := range manifests {
		if left.Path = manifest; slices.ContainsFunc(r.Under(path.Dir(manifest)), isOtherTest) {
			r.Plan.LeftOut = append(r.Plan.LeftOut, left)
		}
	}
}

func isOtherTest(e stack.Entry) bool {
	isOther := slices.Contains(otherSources, path.Ext(e.Path))
	return isOther && stack.IsNamedAsTest(e.Path) && !stack.IsForeign(path.Dir(e.Path))
}

func otherManifests(x *stack.Index) []string {
	var manifests []string
	for _, e := range x.Under(".") {
		dir, name := path.Dir(e.Path), path.Base(e.Path)
		if stack.Depth(dir) > 2 || !otherManifest().MatchString(name) || stack.IsForeign(dir) || stack.IsSideFolder(dir) {
			continue
		}
		if !slices.ContainsFunc(stacks, func(p stack.Planner) bool { return slices.Contains(p.Manifests, name) }) {
			manifests = append(manifests, e.Path)
		}
	}
	return manifests
}
