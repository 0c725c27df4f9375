package python

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/shell"
	"github.com/sandbox/sandbox/internal/stack/markup"
)

// A toxEnv is the environment in which tox tests the box's version of Python.
type toxEnv struct {
	file                           string // empty if there is none
	requires, deps, extras, groups []string
	commands, env                  []string
	dir                            string
	// locked is set when uv fills it from the lockfile.
	locked bool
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
	pythonFactor = lazy.Regexp(`^(py)?3\.?\d+$`)
	// unusualEnv matches one that tests with what is not released, or no longer usual.
	unusualEnv = lazy.Regexp(`main|master|dev|latest|nightly|min|old|lowest|pre|(^|-)no[a-z]|mypy|lint|docs`)
)

func (p *project) readTox(version string) toxEnv {
	parts := strings.Split(version+".", ".")
	python := []string{"py" + parts[0] + parts[1], "py" + parts[0] + "." + parts[1], parts[0] + "." + parts[1], "py3", "py"}
	for _, file := range []string{p.file("tox.ini"), p.file("setup.cfg")} {
		if ini := p.Parse(file, markup.INI); ini.Get("testenv") != nil || ini.Get("tox") != nil {
			return readToxINI(file, ini, python)
		}
	}
	if legacy := p.root.tool("tox", "legacy_tox_ini").Text(); legacy != "" {
		ini, _ := markup.INI(legacy, &markup.Budget{})
		return readToxINI(p.file(pyproject), ini, python)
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
	factors := append(chooseFactors(cmp.Or(core.Get("envlist"), core.Get("env_list")).Texts(), python), python...)
	section := "testenv"
	for _, name := range []string{"testenv:test", "testenv:tests", "testenv:unit", "testenv:py"} {
		if ini.Get(section, "commands") == nil && ini.Get(name) != nil {
			section = name
		}
	}
	get := func(keys ...string) []string {
		for _, from := range []string{section, "testenv"} {
			for _, key := range keys {
				if ini.Get(from, key) != nil {
					return toxLines(ini, ini.Get(from, key), factors, new(int))
				}
			}
		}
		return nil
	}
	names := func(key string) []string {
		return strings.Fields(strings.ReplaceAll(strings.Join(get(key), " "), ",", " "))
	}
	env := toxEnv{
		file: file, requires: toxRequires(core), deps: get("deps"), extras: names("extras"), groups: names("dependency_groups"),
		commands: get("commands"), dir: strings.Join(get("changedir", "change_dir"), ""), locked: slices.Contains(get("runner"), "uv-venv-lock-runner"),
	}
	for _, line := range get("setenv", "set_env") {
		name, value, _ := strings.Cut(line, "=")
		env.env = append(env.env, strings.TrimSpace(name)+"="+strings.TrimSpace(value))
	}
	return env
}

func toxRequires(core *markup.Node) []string {
	return slices.DeleteFunc(requirementLines(strings.Join(core.Get("requires").Texts(), "\n")), func(line string) bool {
		return !namedRequirement().MatchString(line)
	})
}

// chooseFactors returns those of the usual environment for a version of Python, apart from its own.
func chooseFactors(list, python []string) []string {
	var best []string
	bestScore := 0
	for _, name := range expandAll(strings.Join(list, "\n")) {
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

// unknownValue stands for a substitution that only tox could make.
const unknownValue = "$?"

// substitute fills in tox's values, as they are when it is given no argument.
func substitute(line string) string {
	const maxNesting = 3
	for range maxNesting {
		line = toxValue().ReplaceAllStringFunc(line, func(match string) string {
			name, rest, _ := strings.Cut(match[1:len(match)-1], ":")
			switch strings.ReplaceAll(name, "_", "") {
			case "posargs":
				return rest
			case "env":
				_, otherwise, _ := strings.Cut(rest, ":")
				return otherwise
			case "", "tty", "opts":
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
		file: file, requires: toxRequires(settings), deps: texts("deps"), extras: texts("extras"), groups: texts("dependency_groups"),
		dir: strings.Join(texts("change_dir"), ""), locked: base.Get("runner").Text() == "uv-venv-lock-runner",
	}
	for _, name := range base.Get("set_env").Keys() {
		if value := base.Get("set_env", name); value.Kind() == markup.Scalar {
			env.env = append(env.env, name+"="+substitute(value.Text()))
		}
	}
	for _, command := range base.Get("commands").Items() {
		var words []string
		for _, word := range command.Items() {
			for _, text := range append(word.Texts(), word.Get("default").Texts()...) {
				if text = substitute(text); text != "" {
					words = append(words, text)
				}
			}
		}
		env.commands = append(env.commands, shell.Join(words...))
	}
	return env
}
