package python

import (
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

var (
	// unittestName captures the module of a test as unittest prints it, or as its id has it.
	unittestName = lazy.Regexp(`^(?:\w+ \()?((?:[a-z_]\w*\.)+)[A-Z]\w*[.)]`)
	testFunction = lazy.Regexp(`(?m)^\s*(?:async )?def (test\w*)`)
)

// focus is the stack's Focuser. It gives the usual runner whole modules.
func focus(r *stack.Repo, p stack.Project, f stack.Focus) []stack.Suite {
	suite, found := r.Usual(p)
	files := modulesOf(r, p, f)
	if !found || !stack.Fit(files) {
		return nil
	}
	words := strings.Fields(suite.Command)
	isNodeID := func(name string) bool { return strings.Contains(name, ".py::") }
	var args []string
	for _, file := range files {
		args = append(args, stack.Relative(suite.Dir, file))
	}
	if f.Exact && slices.Contains(words, "pytest") {
		args = pytestArguments(args, f.Names)
	}
	switch {
	case slices.Contains(words, "pytest"):
		suite.Command = "python -m pytest --continue-on-collection-errors --maxfail=0 " + shell.Join(args...)
	case slices.ContainsFunc(f.Names, isNodeID):
		suite.Command = "if python -c 'import pytest' 2>/dev/null; then python -m pytest " + shell.Join(args...) +
			"; else python -m unittest " + shell.Join(args...) + "; fi"
	case slices.Contains(words, "unittest"):
		suite.Command = "python -m unittest " + shell.Join(args...)
	default: // a script of Django's kind takes modules by their names, as seen from its own folder
		from := suite.Dir
		if strings.HasSuffix(suite.Command, ".py") {
			from = path.Dir(suite.From)
		}
		for _, file := range files {
			module := strings.ReplaceAll(strings.TrimSuffix(stack.Relative(from, file), ".py"), "/", ".")
			suite.Command += " " + shell.Quote(module)
		}
	}
	if f.Exact && !slices.Contains(words, "pytest") && !slices.ContainsFunc(f.Names, isNodeID) && stack.Fit(f.Names) {
		for _, name := range f.Names {
			method, _, _ := strings.Cut(name, " ") // a subtest has its arguments after it
			parts := strings.Split(method, ".")
			suite.Command += " -k " + shell.Quote("*."+strings.Join(parts[max(len(parts)-2, 0):], "."))
		}
	}
	return []stack.Suite{suite}
}

// pytestArguments puts tests in the place of their files. A test with parameters runs with all of them.
func pytestArguments(files, names []string) (args []string) {
	var bare []string
	for _, name := range names {
		name, _, _ = strings.Cut(name, "[")
		file, test, isNodeID := strings.Cut(name, "::")
		for _, known := range files {
			if isNodeID && (strings.HasSuffix("/"+known, "/"+file) || strings.HasSuffix(file, "/"+known)) {
				args = text.AppendNew(args, known+"::"+test)
			}
		}
		if !isNodeID {
			bare = append(bare, name)
		}
	}
	switch {
	case len(bare) == len(names) && stack.Fit(bare):
		return append(files, "-k", strings.Join(bare, " or "))
	case len(bare) > 0 || !stack.Fit(args):
		return files
	}
	return args
}

// modulesOf returns the files that hold the tests: those that the names give, and
// for any other name those of the focus, or else all that define such a function.
func modulesOf(r *stack.Repo, p stack.Project, f stack.Focus) (files []string) {
	const maxSearched = 2000
	var all []string
	for _, test := range p.Tests {
		all = append(all, test.Path)
	}
	bare, modules := map[string]bool{}, map[string]bool{}
	for _, name := range f.Names {
		if file, _, found := strings.Cut(name, "::"); found {
			known := r.Small(stack.MaxManifestBytes, stack.AllWithin(p.Dir, file, stack.Relative(p.Dir, file))...)
			if len(known) > 0 {
				files = text.AppendNew(files, known[0])
			}
		} else if m := unittestName().FindStringSubmatch(name); m != nil {
			modules["/"+strings.ReplaceAll(strings.TrimSuffix(m[1], "."), ".", "/")+".py"] = true
		} else {
			bare[name] = true
		}
	}
	for _, file := range stack.OutermostFirst(all) {
		for module := range modules {
			if strings.HasSuffix("/"+file, module) {
				files = text.AppendNew(files, file)
				delete(modules, module)
			}
		}
	}
	switch {
	case len(bare)+len(modules) == 0 && len(f.Names) > 0:
	case len(f.Files) > 0:
		isNoTest := func(file string) bool { return !slices.Contains(all, file) }
		files = text.AppendNew(files, slices.DeleteFunc(f.Files, isNoTest)...)
	default:
		for _, file := range r.LoadHints(maxSearched, all) {
			defined := testFunction().FindAllStringSubmatch(r.Text(file), -1)
			if slices.ContainsFunc(defined, func(m []string) bool { return bare[m[1]] }) {
				files = text.AppendNew(files, file)
			}
		}
	}
	return files
}
