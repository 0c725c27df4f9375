package python

import (
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

var (
	// condaFile matches the places of an environment for ordinary tests, and not for one row of a matrix.
	condaFile = lazy.Regexp(`^((\.?ci|continuous[-_]integration|devtools|conda)/([\w-]+/)?)?` +
		`((dev|test|ci)[-_.])?(environment|env|conda|requirements|py3\d+)([-_.](dev|tests?|ci|(py)?3\.?\d+))?\.ya?ml$`)
	// condaSpec captures a name without its channel, and a version without its build.
	condaSpec = lazy.Regexp(`^(?:[\w-]+::)?([A-Za-z][\w.-]*?)(?:-base|-core)?` +
		`(?:\s*([<>=!]=?)\s*(\d[\w.*,<>=!]*?)(?:=\w*\*?)?)?$`)
	// notOnIndex matches conda's names for what is no Python package.
	notOnIndex = lazy.Regexp(`^(python|pip|conda.*|mamba|nomkl|mkl.*|(open)?blas|hdf\d|nodejs|pandoc|make|gcc.*|gxx.*|` +
		`.*compilers?|cuda.*|ffmpeg|graphviz|git|geos|proj\d?|r-.*)$`)
	minorIn = lazy.Regexp(`3\.?(\d+)\.ya?ml$`)
)

// addCondaFile takes the names of a conda environment, for a project that lists its tests' needs nowhere else.
// Most are the index's names too. One that the index did not have by the date is no package of the same makers.
func (p *project) addCondaFile(version string) {
	files := p.FilesUnder(p.dir, condaFile())
	// The CI's comes before the users', and the one for this Python before those for others.
	rank := func(file string) int {
		switch m := minorIn().FindStringSubmatch(file); {
		case m != nil && !strings.HasPrefix(version+".", "3."+m[1]+"."):
			return 2
		case path.Dir(file) == p.dir && !isForDevelopment(path.Base(file)):
			return 3
		case m == nil:
			return 1
		}
		return 0
	}
	slices.Reverse(files)
	slices.SortStableFunc(files, func(a, b string) int { return rank(a) - rank(b) })
	if len(files) == 0 || p.manager != "" || len(p.hinted.files) > 0 || rank(files[0]) == 3 && len(p.runtime.files) > 0 {
		return
	}
	p.Track(files[0])
	for _, item := range p.ParseHint(files[0], markup.YAML).Get("dependencies").Items() {
		for _, line := range item.Get("pip").Texts() {
			if r, _ := parseRequirement(line); r.url == "" {
				p.hint(p.root, line)
			}
		}
		m := condaSpec().FindStringSubmatch(strings.TrimSpace(item.Text()))
		if m == nil || notOnIndex().MatchString(m[1]) || forWorkflow().MatchString(m[1]) || stack.OnlyChecks(m[1]) ||
			p.named[canonical(m[1])] != "" || len(p.guessed) == maxGuessed {
			continue
		}
		if m[2] == "=" { // it stands for a whole line of releases
			m[2], m[3] = "==", strings.TrimRight(m[3], ".*")+".*"
		}
		p.guessed, p.wanted[canonical(m[1])] = append(p.guessed, canonical(m[1])+m[2]+m[3]), true
	}
	if len(p.guessed) > 0 {
		p.Note("the packages of %s are taken from the index, by their names", files[0])
	}
}

const maxGuessed = 100
