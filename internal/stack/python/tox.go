package python

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// A toxEnv is the environment in which tox tests the box's version of Python.
type toxEnv struct {
	file                           string // empty if there is none
	requires, deps, extras, groups []string
	// runs are it and the other environments that may test.
	runs []toxRun
	// locked is set when uv fills it from the lockfile.
	locked bool
}

// A toxRun is an environment to give to `tox -e`, and its commands.
type toxRun struct {
	name     string
	commands []string
}

// tox's settings are only hints, so what lies past these bounds is passed over.
const (
	maxToxEnvs  = 500
	maxToxBytes = 32 << 10 // of one setting, with those that it refers to
	maxToxLine  = 2000
)

var (
	toxCondition = lazy.Regexp(`^([\w{}.!,-]+(?:, +[\w{}.!,-]+)*) *:(?:\s+(.*)|$)`)
	toxReference = lazy.Regexp(`^\{\[([^\]]+)\]([\w-]+)\}$`)
	toxValue     = lazy.Regexp(`\{[^{}]*\}|\[\]`)
	toxEnvName   = lazy.Regexp(`(?:[^\s,{]|\{[^}]*\})+`)
	pythonFactor = lazy.Regexp(`^(py3?|(py)?3\.?\d+)$`)
	// unusualEnv matches one that tests with what is not released, or no longer usual.
	unusualEnv = lazy.Regexp(`main|master|dev|latest|nightly|min|old|lowest|pre|(^|-)no[a-z]|mypy|lint|docs`)
)

func (p *project) readTox(version string) toxEnv {
	parts := strings.Split(version+".", ".")
	line := parts[0] + "." + parts[1]
	python := []string{"py" + parts[0] + parts[1], "py" + line, line, "py3", "py"}
	for _, file := range []string{p.file("tox.ini"), p.file("setup.cfg")} {
		if ini := p.Parse(file, markup.INI); ini.Get("testenv") != nil || ini.Get("tox") != nil {
			return readToxINI(file, ini, python)
		}
	}
	if legacy := p.root.tool("tox", "legacy_tox_ini").Text(); legacy != "" {
		return readToxINI(p.file(pyproject), markup.Lenient(markup.INI, legacy), python)
	}
	if settings := p.root.tool("tox"); settings != nil {
		return readToxTOML(p.file(pyproject), settings)
	}
	if settings := p.Parse(p.file("tox.toml"), markup.TOML); settings != nil {
		return readToxTOML(p.file("tox.toml"), settings)
	}
	return toxEnv{}
}

func readToxINI(file string, ini *markup.Node, python []string) toxEnv {
	core := cmp.Or(ini.Get("tox"), ini.Get("tox:tox"))
	listed := expandAll(strings.Join(cmp.Or(core.Get("envlist"), core.Get("env_list")).Texts(), "\n"))
	chosen, section := chooseFactors(listed, python), "testenv"
	for _, name := range []string{"testenv:test", "testenv:tests", "testenv:unit", "testenv:py"} {
		if ini.Get(section, "commands") == nil && ini.Get(name) != nil {
			section = name
		}
	}
	lines := func(section string, factors []string, keys ...string) []string {
		for _, from := range []string{section, "testenv"} {
			for _, key := range keys {
				if ini.Get(from, key) != nil {
					return toxLines(ini, ini.Get(from, key), slices.Concat(factors, python), new(int))
				}
			}
		}
		return nil
	}
	get := func(keys ...string) []string { return lines(section, chosen, keys...) }
	names := func(key string) []string {
		return strings.Fields(strings.ReplaceAll(strings.Join(get(key), " "), ",", " "))
	}
	env := toxEnv{
		file: file, requires: toxRequires(core),
		deps: get("deps"), extras: names("extras"), groups: names("dependency_groups"),
		locked: slices.Contains(get("runner"), "uv-venv-lock-runner"),
	}
	first, named := strings.CutPrefix(section, "testenv:")
	if !named {
		first = strings.Join(append([]string{"py"}, chosen...), "-")
	}
	env.runs = []toxRun{{first, get("commands")}}
	for _, name := range slices.DeleteFunc(listed, unusualEnv().MatchString) {
		factors := strings.Split(name, "-")
		if own := slices.DeleteFunc(slices.Clone(factors), pythonFactor().MatchString); len(own) < len(factors) {
			name, factors = strings.Join(append([]string{"py"}, own...), "-"), own
		}
		env.runs = append(env.runs, toxRun{name, lines("testenv:"+name, factors, "commands")})
	}
	return env
}

func toxRequires(core *markup.Node) []string {
	return slices.DeleteFunc(markup.Lines(core.Get("requires").Texts()...), func(line string) bool {
		return !namedRequirement().MatchString(line)
	})
}

// chooseFactors returns those of the usual environment for a version of Python, apart from its own.
func chooseFactors(names, python []string) []string {
	var best []string
	bestScore := 0
	for _, name := range names {
		factors, score := strings.Split(name, "-"), 1
		if slices.ContainsFunc(factors, func(f string) bool { return slices.Contains(python, f) }) {
			score = 2
		} else if !slices.ContainsFunc(factors, pythonFactor().MatchString) {
			continue
		}
		if score > bestScore && !unusualEnv().MatchString(name) {
			best, bestScore = slices.DeleteFunc(factors, pythonFactor().MatchString), score
		}
	}
	return best
}

// expandAll writes out a list of names with alternatives in braces.
func expandAll(list string) []string {
	var names []string
	pending := toxEnvName().FindAllString(list[:min(len(list), maxToxLine)], -1)
	for steps := 0; len(pending) > 0 && steps < maxToxEnvs; steps++ {
		before, rest, open := strings.Cut(pending[0], "{")
		choices, after, closed := strings.Cut(rest, "}")
		if pending = pending[1:]; !open || !closed {
			names = append(names, before)
			continue
		}
		var more []string
		for choice := range strings.SplitSeq(choices, ",") {
			more = append(more, before+strings.TrimSpace(choice)+after)
		}
		pending = append(more, pending[:min(len(pending), maxToxEnvs)]...)
	}
	return names
}

// toxLines returns the lines of a setting that hold for the factors.
func toxLines(ini, value *markup.Node, factors []string, seen *int) []string {
	var lines []string
	continued := ""
	for _, item := range value.Items() {
		line, continues := strings.CutSuffix(continued+item.Text(), `\`)
		if *seen += len(line); *seen > maxToxBytes {
			break
		}
		if continued = ""; continues {
			continued = line + " "
			continue
		}
		if m := toxCondition().FindStringSubmatch(line); m != nil {
			if line = m[2]; !holds(m[1], factors) {
				continue
			}
		}
		if m := toxReference().FindStringSubmatch(line); m != nil {
			lines = append(lines, toxLines(ini, ini.Get(m[1], m[2]), factors, seen)...)
		} else {
			lines = append(lines, substitute(line))
		}
	}
	return lines
}

func holds(condition string, factors []string) bool {
	return slices.ContainsFunc(expandAll(condition), func(alternative string) bool {
		return !slices.ContainsFunc(strings.Split(alternative, "-"), func(factor string) bool {
			factor, negated := strings.CutPrefix(factor, "!")
			return slices.Contains(factors, factor) == negated
		})
	})
}

const (
	// unknownValue stands for a substitution that only tox could make.
	unknownValue = "$?"
	// posargs marks where a command takes the user's arguments.
	posargs = "--posargs"
)

// substitute fills in tox's values, as they are when it is given no argument.
func substitute(line string) string {
	const maxNesting = 3
	for range maxNesting {
		line = toxValue().ReplaceAllStringFunc(line, func(match string) string {
			name, rest, _ := strings.Cut(match[1:len(match)-1], ":")
			switch strings.ReplaceAll(name, "_", "") {
			case "posargs":
				return rest + " " + posargs
			case "env":
				_, otherwise, _ := strings.Cut(rest, ":")
				return otherwise
			case "":
				return posargs
			case "tty", "opts":
				return ""
			case "toxinidir", "toxroot":
				return "."
			case "envpython":
				return "python"
			case "/":
				return "/"
			}
			return unknownValue
		})
	}
	return line
}

func readToxTOML(file string, settings *markup.Node) toxEnv {
	base := settings.Get("env_run_base")
	texts := func(key string) (lines []string) {
		for _, line := range base.Get(key).Texts() {
			lines = append(lines, substitute(line))
		}
		return lines
	}
	env := toxEnv{
		file: file, requires: toxRequires(settings),
		deps: texts("deps"), extras: texts("extras"), groups: texts("dependency_groups"),
		locked: base.Get("runner").Text() == "uv-venv-lock-runner",
		runs:   []toxRun{{"py", tomlCommands(base)}},
	}
	for _, name := range settings.Get("env_list").Texts() {
		if own := settings.Get("env", name); own.Get("commands") != nil && !unusualEnv().MatchString(name) {
			env.runs = append(env.runs, toxRun{name, tomlCommands(own)})
		}
	}
	return env
}

func tomlCommands(env *markup.Node) (commands []string) {
	for _, command := range env.Get("commands").Items() {
		var words []string
		for _, word := range command.Items() {
			for _, text := range append(word.Texts(), word.Get("default").Texts()...) {
				words = append(words, strings.Fields(substitute(text))...)
			}
			if word.Get("replace").Text() == "posargs" {
				words = append(words, posargs)
			}
		}
		commands = append(commands, shell.Join(words...))
	}
	return commands
}
