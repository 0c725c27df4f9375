package python

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/shell"
)

var (
	shellWord = lazy.Regexp(`(?:\$\{\{.*?\}\}|"[^"]*"|'[^']*'|[^\s"'])+`)
	quoted    = lazy.Regexp(`"([^"]*)"|'([^']*)'`)

	interpreter = lazy.Regexp(`^(python[\d.]*|coverage3?)$`)
	runnerName  = lazy.Regexp(`^(pytest|unittest|nose2?|django|twisted\.trial|green|virtue|ward|stestr)$`)
	// testPackage matches a module of the repository that runs its tests.
	testPackage = lazy.Regexp(`^(\w+\.)*(run)?tests?(\.\w+)*$`)
	// moduleOf holds the programs that are not named as their modules are.
	moduleOf = map[string]string{"py.test": "pytest", "nosetests": "nose", "trial": "twisted.trial", "django-admin": "django", "django-admin.py": "django"}
	// allArguments matches how a script passes on its own.
	allArguments = lazy.Regexp(`^\$(@|\*|\{[@*]\})$`)
	testScript   = lazy.Regexp(`(^|/)(run_?tests?|tests?|manage|test_\w+)\.py$`)
	// reportFlag matches the flags of pytest that only report, and those of them that take a value.
	reportFlag  = lazy.Regexp(`^(--cov|--no-cov|--junit|--basetemp|--color|--durations|--html|-v+$|--verbose|-s$|-n|--numprocesses|--dist)`)
	takesValue  = lazy.Regexp(`^(--cov(-report|-config|-fail-under|-context)?|--junit-?xml|--basetemp|--color|--durations|--html|-n|--numprocesses|--dist|--source|--include|--omit|--rcfile|--context|--data-file|-W|-X)$`)
	assignment  = lazy.Regexp(`^[A-Z_][A-Z0-9_]*=`)
	toolSetting = lazy.Regexp(`^(COVERAGE|COV_|PIP_|UV_|VIRTUALENV|PATH=|HOME=|TMP|PYTHONDONTWRITE)|TOKEN`)
)

// splitWords splits a simple command, up to a comment or a redirection.
func splitWords(command string) []string {
	const maxWords = 200
	words := shellWord().FindAllString(command, maxWords)
	for i, word := range words {
		if strings.ContainsAny(word[:1], "#<>") || strings.HasPrefix(word, "2>") {
			return words[:i]
		}
		words[i] = quoted().ReplaceAllString(word, "$1$2")
	}
	return words
}

// A testCommand runs tests with the environment's own Python.
type testCommand struct {
	env  []string
	args []string // of python
}

func (c testCommand) runsPytest() bool { return slices.Contains(c.args, "pytest") }

func (c testCommand) String() string {
	text := ""
	for _, pair := range c.env {
		if name, value, _ := strings.Cut(pair, "="); assignment().MatchString(pair) && !toolSetting().MatchString(pair) && value != "" && !strings.Contains(value, "$") {
			text += name + "=" + shell.Quote(value) + " "
		}
	}
	return text + "python " + shell.Join(c.args...)
}

// parseTestCommand recognizes a command that runs tests. It
// leaves out what wraps the runner, such as coverage, and what only reports.
func parseTestCommand(line string) (c testCommand, ok bool) {
	words := slices.DeleteFunc(splitWords(line), allArguments().MatchString)
	for ; len(words) > 0 && assignment().MatchString(words[0]); words = words[1:] {
		c.env = append(c.env, words[0])
	}
	wrapped := len(words) > 1 && words[1] == "run" && slices.Contains([]string{"uv", "poetry", "pdm", "pipenv"}, words[0])
	inPython := false
	for i := 0; i < len(words); i++ {
		word, rest := words[i], words[i+1:]
		switch name := path.Base(word); {
		case wrapped && (word == "--with" || word == "--group" || word == "--extra"):
			i++
		case interpreter().MatchString(name):
			inPython, wrapped = true, false
		case moduleOf[name] != "", runnerName().MatchString(name), inPython && words[i-1] == "-m" && testPackage().MatchString(word):
			return c.with([]string{"-m", cmp.Or(moduleOf[name], name)}, rest)
		case testScript().MatchString(word):
			return c.with([]string{word}, rest)
		case inPython && takesValue().MatchString(word):
			i++
		case !wrapped && (!inPython || word != "run" && !strings.HasPrefix(word, "-")):
			return c, false
		}
	}
	return c, false
}

func (c testCommand) with(runner, args []string) (testCommand, bool) {
	c.args = runner
	for i := 0; i < len(args); i++ {
		if !c.runsPytest() || !reportFlag().MatchString(args[i]) {
			c.args = append(c.args, args[i])
		} else if takesValue().MatchString(args[i]) && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			i++
		}
	}
	name := runner[len(runner)-1]
	django := name == "django" || path.Base(name) == "manage.py"
	unclear := slices.ContainsFunc(c.args, func(word string) bool {
		return strings.ContainsAny(word, "$`") || word == "--version" || word == "--collect-only" || strings.Contains(word, "*") && !c.isPattern(word)
	})
	return c, !unclear && (!django || slices.Contains(args, "test"))
}

// isPattern tells a pattern that unittest expands from one that a shell would.
func (c testCommand) isPattern(word string) bool {
	return slices.Contains(c.args, "unittest") && !strings.Contains(word, "/")
}
