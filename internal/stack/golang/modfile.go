package golang

import (
	"errors"
	"path"

	"golang.org/x/mod/modfile"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/version"
)

// maxModfileBytes is lower than a manifest's limit: the parser holds a hundred times as much.
const maxModfileBytes = 1 << 20

// anyVersion accepts a version as it is written. The go command judges it.
func anyVersion(_, written string) (string, error) { return written, nil }

func parse[T any](r *stack.Repo, file string, read func(string, []byte, modfile.VersionFixer) (*T, error)) *T {
	src := r.Text(file)
	if len(src) > maxModfileBytes {
		r.Fail(file, "larger than the limit of %d MiB", maxModfileBytes>>20)
		return new(T)
	}
	parsed, err := read(file, []byte(src), anyVersion)
	if faults := (modfile.ErrorList{}); errors.As(err, &faults) {
		r.Fail(file, "line %d: %.200v", faults[0].Pos.Line, faults[0].Err)
	} else if err != nil {
		r.Fail(file, "%v", err)
	}
	if err != nil {
		return new(T)
	}
	return parsed
}

// readWork makes a go.work an input, and returns the folders of its modules.
func (all *projects) readWork(file string, replaced map[string]bool) []string {
	work := parse(all.Repo, file, modfile.ParseWork)
	all.AddText(file, file+".sum")
	all.raise(file, work.Go, work.Toolchain)
	all.readReplacements(file, work.Replace, replaced)
	var modules []string
	for _, use := range work.Use {
		if dir, ok := all.Local(file, path.Dir(file), use.Path); ok {
			modules = append(modules, dir)
		}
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
func (all *projects) readReplacements(file string, list []*modfile.Replace, replaced map[string]bool) (requires []string) {
	read := map[string]bool{}
	for _, replace := range list {
		if replace.New.Version != "" {
			continue
		}
		dir, ok := all.Local(file, path.Dir(file), replace.New.Path)
		replaced[replace.Old.Path] = true
		if local := path.Join(dir, "go.mod"); ok && !read[local] {
			read[local] = true
			all.AddText(local)
			requires = append(requires, required(parse(all.Repo, local, modfile.ParseLax))...)
		}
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
	raise := func(to *stack.Requirement, text string) {
		if v := version.Numeric(text); version.Compare(v, to.Text) > 0 {
			*to = stack.Requirement{From: file, Text: v}
		}
	}
	if language != nil {
		raise(&all.language, language.Version)
		raise(&all.least, language.Version)
	}
	if toolchain != nil {
		raise(&all.least, toolchain.Name)
	}
}
