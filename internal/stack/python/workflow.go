package python

import (
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/stack"
)

var (
	runsTests   = lazy.Regexp(`\b(pytest|py\.test|unittest|tox|nox|coverage run|runtests|(make|run|hatch|just|manage\.py|poe) [\w:-]*test)|scripts/test`)
	namesRunner = lazy.Regexp(`\b(pytest|unittest|coverage run|runtests|manage\.py test)\b`)
	// sideJob matches the workflows that do not run the ordinary tests.
	sideJob    = lazy.Regexp(`(?i)release|publish|deploy|docs|bench|nightly|cron|downstream|integration|e2e|wheels|fuzz|lint|codspeed`)
	pipInstall = lazy.Regexp(`\bpip3? install (.*)`)
	managerUse = lazy.Regexp(`\b(?:uv (?:sync|run)|poetry (?:install|sync)|pdm (?:install|sync)) (.*)`)
	separator  = lazy.Regexp(`\n|&&|;\s|\|`)
	// forWorkflow matches what a workflow installs for its own sake.
	forWorkflow = lazy.Regexp(`^(pip|setuptools|wheel|build|twine|virtualenv|uv|poetry|pdm|pipenv|hatch|flit|[tn]ox|codecov|coveralls|pre-commit|cibuildwheel|pytest-github)(-|$)`)
)

// commandsOf splits shell text into its simple commands.
func commandsOf(script string) []string {
	const maxCommands = 200
	return separator().Split(strings.ReplaceAll(script, "\\\n", " "), maxCommands)
}

// testJobs returns the jobs that run Python's tests in the ordinary way.
func (p *project) testJobs() []stack.Job {
	return slices.DeleteFunc(slices.Clone(p.TestJobs()), func(job stack.Job) bool {
		return sideJob().MatchString(path.Base(job.File)) || !slices.ContainsFunc(job.Commands(), runsTests().MatchString)
	})
}

// workflowLines returns the commands of one such job: the first that names a runner
// itself, or else the first. Later ones try other versions.
func (p *project) workflowLines() []string {
	jobs := p.testJobs()
	if len(jobs) == 0 {
		return nil
	}
	i := slices.IndexFunc(jobs, func(job stack.Job) bool { return slices.ContainsFunc(job.Commands(), namesRunner().MatchString) })
	return commandsOf(strings.Join(jobs[max(i, 0)].Commands(), "\n"))
}

var (
	noxTests   = lazy.Regexp(`(?s)\ndef (?:unit_?)?(?:py)?tests?\(.*?(?:\n[^\s)]|$)`)
	noxInstall = lazy.Regexp(`(?s)\.install\((.*?)\)`)
)

// addNoxInstalls takes the literal arguments that nox's test session gives to pip.
func (p *project) addNoxInstalls() {
	const maxBytes, maxCalls, maxWords = 256 << 10, 10, 100
	for _, file := range p.Small(maxBytes, p.file("noxfile.py")) {
		for _, call := range noxInstall().FindAllStringSubmatch(noxTests().FindString(p.Text(file)), maxCalls) {
			if !strings.ContainsAny(call[1], "({") {
				p.addPipArguments(splitWords(strings.Join(quoted().FindAllString(call[1], maxWords), " ")))
			}
		}
	}
}

func (p *project) addWorkflowInstalls() {
	for _, line := range p.workflowLines() {
		if m := pipInstall().FindStringSubmatch(line); m != nil {
			p.addPipArguments(splitWords(m[1]))
		} else if m := managerUse().FindStringSubmatch(line); m != nil {
			p.addSelection(splitWords(m[1]))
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
		case slices.Contains([]string{"-c", "--constraint", "--group", "--extra", "--python", "--only-binary", "--no-binary", "--upgrade-strategy", "--resolution", "--progress-bar", "--timeout"}, word):
			i++
		case ok && word[0] != '-' && !strings.Contains(word, "$") && (r.url == "" || r.isLocal()) && !forWorkflow().MatchString(canonical(r.name)):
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
		names := strings.Fields(strings.ReplaceAll(value, ",", " "))
		switch flag {
		case "--all-extras", "-G:all":
			p.addPackage(&p.development, p.dir, slices.DeleteFunc(p.root.extraNames(), forOneCase().MatchString))
		case "--extra", "--extras", "-E":
			p.addPackage(&p.development, p.dir, names)
		case "--group", "--only-group", "--with", "-G", "-dG":
			for _, name := range names {
				p.addGroup(p.root, name)
			}
		}
	}
}
