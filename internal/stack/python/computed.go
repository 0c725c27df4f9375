package python

import (
	_ "embed"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

//go:embed ask_setup.py
var askSetupScript string

var (
	// readBySetup matches what a setup.py commonly takes its version and its requirements from.
	readBySetup = lazy.Regexp(`(?i)^(setup\.(py|cfg)|versioneer\.py|version(\.txt)?|req[^/]*(/[^/]+)?\.(txt|in|pip)|` +
		`(src/|lib/)?[^/]+/(_*(init|version|about|meta|info)_*\.py|VERSION))$`)
	importLine = lazy.Regexp(`(?m)^\s*(?:from +([\w.]+) +import +\(?\s*(\w+)|import +([\w.]+))`)
	fileName   = lazy.Regexp(`["']([\w./-]+\.(?:py|txt|in|pip|cfg|json|toml|ya?ml))["']`)
)

// computedCalls have the installer run a setup.py whose requirements we cannot read. The
// installer gets the files that it names, and those are in the key as all that it sees is.
func (p *project) computedCalls() []string {
	const maxFiles = 60
	k := p.root
	switch {
	case p.manager != "" && p.manager != pipenv:
		return nil
	case (!k.computesNeeds || len(p.runtime.files) > 0) && (!k.computesExtras || len(p.hinted.files) > 0):
		return nil
	case !k.hasSetup:
		p.Note("%s has its backend compute the requirements, and the installer has no source for that: "+
			"list them in a requirements.txt", k.manifest)
		return nil
	}
	usual := slices.DeleteFunc(p.FilesUnder(k.dir, readBySetup()), func(file string) bool {
		return stack.IsSideFolder(path.Dir(file))
	})
	named := p.LoadHints(maxFiles, p.namedBySetup())
	own := []string{p.file("setup.py"), p.file(k.module() + ".py")}
	for _, file := range slices.Concat(named, p.LoadHints(maxFiles, usual), own) {
		if !p.IsInput(file) {
			p.AddText(file)
		}
	}
	return []string{shell.Join("ask_setup", p.Generate("ask_setup.py", askSetupScript))}
}

// namedBySetup returns the modules that setup.py imports, with their packages, and the files that it names.
func (p *project) namedBySetup() (files []string) {
	const maxNames = 200
	src, roots := p.Text(p.file("setup.py")), stack.InEach([]string{p.dir}, ".", "src", "lib")
	for _, m := range importLine().FindAllStringSubmatch(src, maxNames) {
		module := path.Join(".", strings.ReplaceAll(m[1]+m[3], ".", "/"), m[2])
		for _, name := range stack.Ancestors(module) {
			files = append(files, stack.InEach(roots, name+".py", name+"/__init__.py")...)
		}
	}
	// A path is often joined from parts, of which only the last is sure to be a literal.
	ends := map[string]bool{}
	for _, m := range fileName().FindAllStringSubmatch(src, maxNames) {
		ends[path.Base(m[1])] = path.Base(m[1]) != "__init__.py" && path.Base(m[1]) != "setup.py"
	}
	for _, e := range p.Under(p.dir) {
		name := stack.Relative(p.dir, e.Path)
		if ends[path.Base(name)] && stack.Depth(name) <= 3 && !stack.IsForeign(path.Dir(name)) {
			files = append(files, e.Path)
		}
	}
	return stack.OutermostFirst(files)
}
