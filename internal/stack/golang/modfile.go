package golang

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/sandbox/sandbox/internal/stack"
)

// anyVersion accepts a version as it is written. The go command judges it.
func anyVersion(_, written string) (string, error) { return written, nil }

// parse returns an empty file for one that fails the plan.
func parse[T any](r *stack.Repo, file string, read func(string, []byte, modfile.VersionFixer) (*T, error)) *T {
	parsed, err := read(file, []byte(r.TextUpTo(stack.MaxParsedBytes, file)), anyVersion)
	if faults := (modfile.ErrorList{}); errors.As(err, &faults) {
		r.Fail(file, "line %d: %.200v", faults[0].Pos.Line, faults[0].Err)
	} else if err != nil {
		r.Fail(file, "%v", err)
	}
	return cmp.Or(parsed, new(T))
}

// directives is the declared.Reader of a go.mod or a go.work. A workspace's modules speak for themselves.
func directives(src string) (facts []string) {
	mod, err := modfile.ParseLax("go.mod", []byte(src[:min(len(src), stack.MaxParsedBytes)]), anyVersion)
	if err != nil {
		return []string{src}
	}
	add := func(words ...string) {
		if slices.Contains([]string{"require", "exclude", "replace"}, words[0]) {
			facts = append(facts, strings.Join(words, " "))
		}
	}
	for _, statement := range mod.Syntax.Stmt {
		switch statement := statement.(type) {
		case *modfile.Line:
			add(statement.Token...)
		case *modfile.LineBlock:
			for _, line := range statement.Line {
				add(slices.Concat(statement.Token, line.Token)...)
			}
		}
	}
	return facts
}

// readWork makes a go.work an input, and returns the folders of its modules.
func (all *projects) readWork(file string, replaced map[string]bool) []string {
	work := parse(all.Repo, file, modfile.ParseWork)
	all.AddText(file, file+".sum")
	all.raise(file, work.Go, work.Toolchain)
	all.readReplacements(file, work.Replace, replaced)
	var modules []string
	for _, use := range work.Use {
		modules = append(modules, all.Local(file, path.Dir(file), use.Path))
	}
	return stack.OutermostFirst(modules)
}

// readModule makes a module's files inputs, and returns the modules that it
// requires. It adds to replaced those that need no download.
func (all *projects) readModule(dir string, replaced map[string]bool) []string {
	file := path.Join(dir, "go.mod")
	mod := parse(all.Repo, file, modfile.Parse)
	all.AddText(file, path.Join(dir, "go.sum"))
	all.raise(file, mod.Go, mod.Toolchain)
	if mod.Module != nil {
		replaced[mod.Module.Mod.Path] = true
	} else if all.Has(file) {
		all.Fail(file, "there is no module line")
	}
	return append(required(mod), all.readReplacements(file, mod.Replace, replaced)...)
}

// readReplacements does the same for the folders that stand in for modules.
func (all *projects) readReplacements(file string, list []*modfile.Replace, replaced map[string]bool) []string {
	var dirs, requires []string
	for _, replace := range list {
		if replace.New.Version == "" {
			replaced[replace.Old.Path] = true
			dirs = append(dirs, all.Local(file, path.Dir(file), replace.New.Path))
		}
	}
	for _, local := range stack.InEach(stack.OutermostFirst(dirs), "go.mod") {
		all.AddText(local)
		requires = append(requires, required(parse(all.Repo, local, modfile.ParseLax))...)
	}
	return requires
}

func required(mod *modfile.File) (modules []string) {
	for _, require := range mod.Require {
		modules = append(modules, require.Mod.Path)
	}
	return modules
}

func (all *projects) raise(file string, language *modfile.Go, toolchain *modfile.Toolchain) {
	if language != nil {
		all.language.Raise(file, language.Version)
		all.least.Raise(file, language.Version)
	}
	if toolchain != nil {
		all.least.Raise(file, toolchain.Name)
	}
}
