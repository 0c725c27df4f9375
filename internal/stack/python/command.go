package python

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/script"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

var (
	interpreter = lazy.Regexp(`^python[\d.]*$`)
	runnerName  = lazy.Regexp(`^(pytest|py\.test|unittest|nose2?|nosetests|(twisted\.)?trial|green|virtue|ward|stestr)$`)
	// testEntry matches a module or a file of the repository that runs its tests.
	testEntry = lazy.Regexp(`^(\w+\.)*(run)?tests?(\.\w+)*$|(^|/)(run_?tests?|tests?|test_\w+)\.py$`)
	django    = lazy.Regexp(`(^|/)(django|django-admin(\.py)?|manage\.py)$`)
	// installer matches the programs and modules that make an environment, or run in one of their own.
	installer = lazy.Regexp(`^(pip[\d.]*|pipx|uvx?|poetry|pdm|pipenv|conda|mamba|hatch|flit|nox|venv|virtualenv|` +
		`ensurepip|build|site|setup\.py)$`)

	// valuedFlags are those of python, coverage and the managers that take a value as the next word.
	valuedFlags = []string{
		"-W", "-X", "--source", "--include", "--omit", "--rcfile", "--context", "--data-file", "--env-file",
		"--with", "--with-requirements", "--group", "--only-group", "--no-group", "--extra", "--python", "--resolution",
	}
)

// readCommand is the stack's CommandReader.
func readCommand(r *stack.Repo, dir string, c *script.Call) (stack.Meaning, bool) {
	rewritten := false
	if isManager(c.Program()) && len(c.Words) > 2 && c.Words[1] == "run" {
		// The box's environment is the active one, and the manager would try to change it.
		i := nextOperand(c.Words, 2)
		if i == len(c.Words) || c.Has("--directory", "--project", "--package") {
			return stack.Meaning{Role: stack.Departs}, true
		}
		if slices.Contains([]string{"bash", "sh", "make"}, c.Words[i]) { // what it runs decides
			c.Replace(0, i)
			return stack.Meaning{}, false
		}
		if _, known := meaningFrom(r, dir, c, i); !known {
			return stack.Meaning{Role: roleOfName(c.Words[i]), Selection: stack.Selection{Paths: c.Words[i]}}, true
		}
		rewritten = slices.ContainsFunc(c.Words[:i], func(flag string) bool {
			return strings.HasPrefix(flag, "--python") || strings.HasPrefix(flag, "--resolution")
		})
		if strings.HasSuffix(c.Words[i], ".py") {
			c.Replace(0, i, "python")
		} else {
			c.Replace(0, i)
		}
	}
	m, known := meaningFrom(r, dir, c, 0)
	m.Rewritten = rewritten
	return m, known
}

func isManager(program string) bool {
	return slices.Contains([]manager{uv, poetry, pdm, pipenv}, manager(program))
}

// usesUV reports whether a workflow's call has uv make the environment.
func usesUV(c *script.Call) bool { return uvCommand().MatchString(strings.Join(c.Words, " ")) }

// roleOfName is for a program that we do not know, or a manager's script.
func roleOfName(name string) stack.Role {
	switch {
	case name == "playwright":
		return stack.Brings
	case stack.OnlyChecks(name), stack.IsSideName(name):
		return stack.Needless
	case strings.HasPrefix(name, "test"):
		return stack.RunsTests
	}
	return stack.Prepares
}

// nextOperand returns the index of the first word from i on that is no flag, and no flag's value.
func nextOperand(words []string, i int) int {
	for ; i < len(words) && strings.HasPrefix(words[i], "-"); i++ {
		if slices.Contains(valuedFlags, words[i]) {
			i++
		}
	}
	return min(i, len(words))
}

// meaningFrom reads the program, module or file at Words[i].
func meaningFrom(r *stack.Repo, dir string, c *script.Call, i int) (m stack.Meaning, known bool) {
	if i >= len(c.Words) {
		return m, true
	}
	word, rest := c.Words[i], c.From(i)
	isModule := i > 0 && c.Words[i-1] == "-m"
	switch name := path.Base(word); {
	case interpreter().MatchString(name):
		m, known = meaningFrom(r, dir, c, nextOperand(c.Words, i+1))
		if !known && stack.OnlyChecks(c.Words[nextOperand(c.Words, i+1)]) {
			m.Role = stack.Needless
		}
		return m, true
	case name == "coverage" && rest.Has("run"):
		m, _ = meaningFrom(r, dir, c, nextOperand(c.Words, i+slices.Index(rest.Words, "run")+1))
		return m, true
	case name == "tox", name == "uvx" && rest.Has("tox"):
		return toxMeaning(rest), true
	case strings.HasPrefix(word, "$") && (rest.Has("install") || rest.Has("venv")): // pip or Python, by a variable
		return stack.Meaning{Role: stack.Needless}, true
	case isManager(name) && rest.Has("add", "remove"), name == "setup.py" && rest.Has("test"):
		return stack.Meaning{Role: stack.Departs}, true
	case runsElsewhere(name, rest):
		const reason = "it makes an environment of its own, which needs the network"
		return stack.Meaning{Role: stack.RunsTests, Unusable: reason}, true
	case installer().MatchString(name), name == "coverage", strings.HasSuffix(rest.Words[len(rest.Words)-1], "/activate"):
		return stack.Meaning{Role: stack.Needless}, true
	case django().MatchString(word) && !rest.Has("test"):
		return m, true
	case rest.Has("--collect-only", "--co") && runnerName().MatchString(name):
		return stack.Meaning{Role: stack.Needless}, true
	case runnerName().MatchString(name), django().MatchString(word),
		testEntry().MatchString(word) && (isModule || strings.HasSuffix(word, ".py") && r.Has(dir, word)):
		runner := cmp.Or(map[string]string{"py.test": "pytest"}[name], name)
		selection := stack.Selecting(runner, rest, []string{"-m", "-k", "--tag", "--exclude-tag"}, pytestSwitches(rest))
		return stack.Meaning{Role: stack.RunsTests, Selection: selection}, true
	}
	return m, false
}

// runsElsewhere reports whether a tool runs tests in an environment that it installs.
func runsElsewhere(tool string, c *script.Call) bool {
	words := strings.Join(c.Words, " ")
	if stack.OnlyChecks(words) || strings.Contains(words, "--list") {
		return false
	}
	return tool == "nox" || tool == "uvx" && c.Has("nox", "pytest") || tool == "hatch" && strings.Contains(words, "test")
}

func toxMeaning(c *script.Call) stack.Meaning {
	if slices.ContainsFunc(c.Values("-e"), stack.OnlyChecks) || c.Has("--notest") {
		return stack.Meaning{Role: stack.Needless}
	}
	return stack.Meaning{Role: stack.RunsTests, Selection: stack.Selection{Variant: stack.Delegated}}
}

// pytestSwitches are those of a call's flags that add tests within the same files.
func pytestSwitches(c *script.Call) []string {
	return slices.DeleteFunc(slices.Clone(c.Words), func(word string) bool {
		return word != "--doctest-modules" && word != "--slow" && !strings.HasPrefix(word, "--run")
	})
}
