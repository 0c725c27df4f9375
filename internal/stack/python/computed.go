package python

import (
	"path"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

var (
	// readBySetup matches what a setup.py commonly takes its version and its requirements from.
	readBySetup = lazy.Regexp(`(?i)^(setup\.(py|cfg)|versioneer\.py|version(\.txt)?|req[^/]*(/[^/]+)?\.(txt|in|pip)|` +
		`(src/|lib/)?[^/]+/(_*(init|version|about|meta|info)_*\.py|VERSION))$`)
	// describes matches what it puts in its description, for which an empty file will do.
	describes = lazy.Regexp(`(?i)^(docs?/)?(readme|change|history|news|licen[cs]e|authors|description)[^/]*$`)
)

// computedCalls have the installer run a setup.py whose requirements we cannot read.
func (p *project) computedCalls() []string {
	const maxFiles = 40
	k := p.root
	if !k.computesNeeds || len(p.runtime.files) > 0 || p.manager != "" && p.manager != pipenv {
		return nil
	}
	if !k.hasSetup {
		p.Note("%s has its backend compute the requirements, and the installer has no source for that: "+
			"list them in a requirements.txt", k.manifest)
		return nil
	}
	files := p.LoadHints(maxFiles, p.FilesUnder(k.dir, readBySetup()))
	for _, file := range append(files, p.file("setup.py"), p.file(k.module()+".py")) {
		if !p.IsInput(file) && !stack.IsSideFolder(path.Dir(file)) {
			p.AddText(file)
		}
	}
	descriptions := p.FilesUnder(k.dir, describes())
	for _, file := range descriptions[:min(len(descriptions), maxFiles)] {
		p.Stub(file, "")
	}
	return []string{shell.Join("ask_setup", p.generateList("setup", k.buildRequires()))}
}
