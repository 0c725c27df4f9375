package python

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/stack/version"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

var toolchain = stack.Toolchain{
	Lines: []string{"3.12", "3.13", "3.14", "3.11", "3.10", "3.9", "3.8", "3.7", "3.6"},
	Files: []string{".python-version", "runtime.txt"},
	Tools: []string{"python"},
	Input: "python-version", TravisKey: "python", From: stack.FromLine(`python:(3\.\d+)`),
	Released: map[string]string{
		"3.6": "2016-12", "3.7": "2018-06", "3.8": "2019-10", "3.9": "2020-10", "3.10": "2021-10",
		"3.11": "2022-10", "3.12": "2023-10", "3.13": "2024-10", "3.14": "2025-10",
	},
	// Python alone depends on the libraries of the distribution that it was built for.
	Image: "python:", Foundation: 3,
}

var (
	testedMinor = lazy.Regexp(`^(?:py)?3\.?(\d\d?)(?:$|[-.])`)
	classifier  = lazy.Regexp(`Programming Language :: Python :: 3\.(\d\d?)`)
)

// pythonVersions lists what the manifests ask of Python, the firmest first.
func (p *project) pythonVersions() []stack.Requirement {
	required := cmp.Or(p.pipfile.Select("requires.python_full_version", "requires.python_version").Texts()...)
	versions := []stack.Requirement{p.root.python, {From: p.file("Pipfile"), Text: required}}
	for _, member := range p.members[1:] {
		versions = append(versions, p.packages[member].python)
	}
	if len(p.Tested(toolchain)) == 0 {
		versions = append(versions, p.newestTested())
	}
	return versions
}

// newestTested bounds an old project by the newest Python that it was tested with.
// Classifiers are often out of date, so in a recent commit they count only beside
// pins, which a newer Python may be unable to build.
func (p *project) newestTested() stack.Requirement {
	var newest stack.Requirement
	consider := func(file string, m []string) {
		if m != nil {
			newest.Raise(file, "3."+m[1])
		}
	}
	for _, name := range toxEnvList(p.Parse(p.file("tox.ini"), markup.INI).Get("tox")) {
		consider(p.file("tox.ini"), testedMinor().FindStringSubmatch(name))
	}
	hasPins := func(file string) bool { return strings.Contains(p.Text(file), "==") }
	pinned := p.hasLockfile() || slices.ContainsFunc(slices.Concat(p.runtime.files, p.hinted.files), hasPins)
	usual := toolchain.LinesAsOf(p.AsOf)[0]
	if pinned || newest.Text != "" || usual != toolchain.Lines[0] {
		for _, file := range stack.InEach([]string{p.dir}, pyproject, "setup.cfg", "setup.py") {
			for _, m := range classifier().FindAllStringSubmatch(p.Text(file), len(toolchain.Lines)*2) {
				consider(file, m)
			}
		}
	}
	if !slices.Contains(toolchain.Lines, newest.Text) || version.Compare(newest.Text, usual) >= 0 {
		return stack.Requirement{}
	}
	return stack.Requirement{From: newest.From, Text: "<=" + newest.Text}
}

// olderPythons lists, from the newest, the lines that an install may ask for in the place of its own.
func olderPythons(runtime stack.Runtime) string {
	lines := slices.DeleteFunc(slices.Clone(toolchain.Lines), func(line string) bool { return !runtime.Accepts(line) })
	slices.SortFunc(lines, func(a, b string) int { return version.Compare(b, a) })
	return strings.Join(lines, " ")
}
