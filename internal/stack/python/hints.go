package python

import (
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/script"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

var (
	runsTests = lazy.Regexp(`\b(pytest|py\.test|unittest|tox|nox|coverage run|runtests|` +
		`(make|run|hatch|just|manage\.py|poe) [\w:-]*test)|scripts/test`)
	namesRunner = lazy.Regexp(`\b(pytest|unittest|coverage run|runtests|manage\.py test)\b`)
	// sideJob matches the workflows that do not run the ordinary tests.
	sideJob = lazy.Regexp(`(?i)release|publish|deploy|docs|bench|nightly|cron|downstream|integration|e2e|wheels|` +
		`fuzz|lint|codspeed`)
	pipProgram = lazy.Regexp(`^pip[\d.]*$`)
	managerUse = lazy.Regexp(`\b(uv (sync|run)|poetry (install|sync)|pdm (install|sync)) `)
	// forWorkflow matches what a workflow installs for its own sake.
	forWorkflow = lazy.Regexp(`^(pip|setuptools|wheel|build|twine|virtualenv|uv|poetry|pdm|pipenv|hatch|flit|[tn]ox|` +
		`codecov|coveralls|pre-commit|cibuildwheel|pytest-github)(-|$)`)

	valuedPipFlags = []string{
		"-c", "--constraint", "--group", "--extra", "--python", "--only-binary", "--no-binary", "--upgrade-strategy",
		"--resolution", "--progress-bar", "--timeout",
	}
)

// addHints adds what tox, nox and the workflows install for the tests on that version of Python.
func (p *project) addHints(version string) {
	p.tox = p.readTox(version)
	p.addToxNeeds()
	p.addNoxInstalls()
	if p.id == 0 {
		p.addWorkflowInstalls()
	}
	p.addCondaFile(version)
}

func (p *project) addToxNeeds() {
	p.addPackage(&p.hinted, p.dir, p.tox.extras)
	p.addGroups(p.root, p.tox.groups...)
	p.hint(p.root, p.tox.deps...)
}

// workflowCalls returns the commands of one workflow job that runs Python's tests in the ordinary
// way: the first that names a runner itself, or else the first. Later ones try other versions.
// With no workflow, they are those by which Travis CI installs.
func (p *project) workflowCalls() (calls []*script.Call) {
	var chosen []string
	for _, job := range p.TestJobs() {
		switch steps := job.Commands(); {
		case sideJob().MatchString(path.Base(job.File)), !slices.ContainsFunc(steps, runsTests().MatchString):
		case slices.ContainsFunc(chosen, namesRunner().MatchString):
		case chosen == nil, slices.ContainsFunc(steps, namesRunner().MatchString):
			chosen = steps
		}
	}
	if chosen == nil {
		isForOneRow := func(step string) bool { return strings.HasPrefix(step, "if ") }
		chosen = slices.DeleteFunc(p.Travis().Select("before_install", "install").Texts(), isForOneRow)
	}
	for _, step := range chosen {
		calls = append(calls, stack.ParseStep(step).Calls()...)
	}
	return calls
}

var (
	noxTests   = lazy.Regexp(`(?s)\ndef (?:unit_?)?(?:py)?tests?\(.*?(?:\n[^\s)]|$)`)
	quoted     = lazy.Regexp(`"([^"]*)"|'([^']*)'`)
	noxInstall = lazy.Regexp(`(?s)\.install\((.*?)\)`)
)

// addNoxInstalls takes the literal arguments that nox's test session gives to pip.
func (p *project) addNoxInstalls() {
	const maxCalls, maxWords = 10, 100
	session := noxTests().FindString(p.HintText(p.file("noxfile.py")))
	for _, call := range noxInstall().FindAllStringSubmatch(session, maxCalls) {
		if !strings.ContainsAny(call[1], "({") {
			var words []string
			for _, m := range quoted().FindAllStringSubmatch(call[1], maxWords) {
				words = append(words, m[1]+m[2])
			}
			p.addPipArguments(words)
		}
	}
}

func (p *project) addWorkflowInstalls() {
	for _, c := range p.workflowCalls() {
		if i := slices.Index(c.Words, "install"); i > 0 && pipProgram().MatchString(path.Base(c.Words[i-1])) {
			p.addPipArguments(c.Words[i+1:])
		} else if managerUse().MatchString(strings.Join(c.Words, " ")) {
			p.addSelection(c.Words)
		}
	}
}

func (p *project) addPipArguments(words []string) {
	p.addSelection(words)
	for i := 0; i < len(words); i++ {
		word := words[i]
		r, ok := parseRequirement(word)
		switch {
		case isInclude(word) && i+1 < len(words):
			if i++; !forOneCase().MatchString(words[i]) {
				p.hint(p.root, "-r "+words[i])
			}
		case slices.Contains([]string{"-i", "--index-url", "--extra-index-url", "-f", "--find-links", "--pre"}, word):
			return // the names may mean other packages there
		case slices.Contains(valuedPipFlags, word):
			i++
		case !ok, word[0] == '-', strings.Contains(word, "$"), forWorkflow().MatchString(canonical(r.name)):
		case r.url == "" || r.isLocal():
			p.hint(p.root, word)
		}
	}
}

// addSelection takes the extras and groups that a manager's flags name.
func (p *project) addSelection(words []string) {
	for i, word := range words {
		flag, value, joined := strings.Cut(word, "=")
		if !joined && i+1 < len(words) {
			value = words[i+1]
		}
		switch flag {
		case "--all-extras", "-G:all":
			p.addPackage(&p.development, p.dir, slices.DeleteFunc(p.root.extraNames(), forOneCase().MatchString))
		case "--extra", "--extras", "-E":
			p.addPackage(&p.development, p.dir, splitNames(value))
		case "--group", "--only-group", "--with", "-G", "-dG":
			p.addGroups(p.root, splitNames(value)...)
		}
	}
}
