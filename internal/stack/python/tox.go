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
	// outdated is set when only tox 3 would read its settings, or run on the box's Python.
	outdated bool
}

// A toxRun is an environment to give to `tox -e`, and its commands.
type toxRun struct {
	name     string
	commands []string
}

// tox's settings are only hints, so what lies past these bounds is passed over.
const (
	maxToxEnvs  = 500
	maxToxBytes = 256 << 10 // of all the settings that are read, each as often as it is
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

// toxSettings are in INI or in TOML. The two differ in the names of their sections, and in the form of a command.
type toxSettings struct {
	*markup.Node
	// python are the factors that stand for the box's Python.
	python    []string
	bytesRead int
}

func (p *project) findTox() (file string, settings *markup.Node) {
	for _, file := range []string{p.file("tox.ini"), p.file("setup.cfg")} {
		if ini := p.Parse(file, markup.INI); ini.HasAny("testenv", "tox") {
			return file, ini
		}
	}
	if legacy := p.root.tool("tox", "legacy_tox_ini").Text(); legacy != "" {
		return p.file(pyproject), markup.Lenient(markup.INI, legacy)
	} else if settings := p.root.tool("tox"); settings != nil {
		return p.file(pyproject), settings
	}
	return p.file("tox.toml"), p.Parse(p.file("tox.toml"), markup.TOML)
}

func (p *project) readTox(version string) toxEnv {
	file, settings := p.findTox()
	if settings == nil {
		return toxEnv{}
	}
	parts := strings.Split(version+".", ".")
	line := parts[0] + "." + parts[1]
	t := &toxSettings{Node: settings, python: []string{"py" + parts[0] + parts[1], "py" + line, line, "py3", "py"}}
	core := cmp.Or(t.Get("tox"), t.Get("tox:tox"), settings)
	listed := slices.DeleteFunc(toxEnvList(core), unusualEnv().MatchString)
	factors := t.usualFactors(listed)
	usual, section := strings.Join(append([]string{"py"}, factors...), "-"), t.base()
	for _, name := range []string{"test", "tests", "unit", "py"} {
		if section.Get("commands") == nil && t.section(name) != nil {
			usual, section = name, t.section(name)
		}
	}
	get := func(key string) []string { return t.setting(section, key, factors) }
	isUnusable := func(line string) bool { return !namedRequirement().MatchString(line) }
	env := toxEnv{
		file: file, requires: slices.DeleteFunc(markup.Lines(core.Get("requires").Texts()...), isUnusable),
		deps: get("deps"), extras: splitNames(get("extras")...), groups: splitNames(get("dependency_groups")...),
		locked: slices.Contains(get("runner"), "uv-venv-lock-runner"), runs: []toxRun{{usual, get("commands")}},
	}
	hasSpaces := func(line string) bool { return strings.Contains(line, " ") && !strings.Contains(line, ",") }
	env.outdated = line == "3.6" || slices.ContainsFunc(get("passenv"), hasSpaces) || len(get("whitelist_externals")) > 0
	for _, name := range listed {
		own, namesPython := ownFactors(name)
		if namesPython {
			name = strings.Join(append([]string{"py"}, own...), "-")
		}
		env.runs = append(env.runs, toxRun{name, t.setting(t.section(name), "commands", own)})
	}
	return env
}

func (t *toxSettings) base() *markup.Node { return cmp.Or(t.Get("testenv"), t.Get("env_run_base")) }

func (t *toxSettings) section(env string) *markup.Node {
	return cmp.Or(t.Get("testenv:"+env), t.Get("env", env))
}

func toxEnvList(core *markup.Node) []string {
	return expandAll(strings.Join(core.Select("envlist", "env_list").Texts(), "\n"))
}

// ownFactors returns those of an environment's name that are no Python.
func ownFactors(name string) (own []string, namesPython bool) {
	own = slices.DeleteFunc(strings.Split(name, "-"), pythonFactor().MatchString)
	return own, len(own) <= strings.Count(name, "-")
}

// usualFactors are those of the first environment for the box's Python, or else for any.
func (t *toxSettings) usualFactors(names []string) []string {
	isOurs := func(factor string) bool { return slices.Contains(t.python, factor) }
	for _, fits := range []func(string) bool{isOurs, pythonFactor().MatchString} {
		for _, name := range names {
			if own, _ := ownFactors(name); slices.ContainsFunc(strings.Split(name, "-"), fits) {
				return own
			}
		}
	}
	return nil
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

// setting returns those lines of a section's key, or else of the base's, that hold for the factors.
func (t *toxSettings) setting(section *markup.Node, key string, factors []string) (lines []string) {
	continued := ""
	for _, item := range cmp.Or(section.Get(key), t.base().Get(key)).Items() {
		if t.bytesRead > maxToxBytes {
			break
		}
		line, continues := strings.CutSuffix(continued+lineOf(item), `\`)
		t.bytesRead += len(line) + 1
		if continued = ""; continues {
			continued = line + " "
			continue
		}
		if m := toxCondition().FindStringSubmatch(line); m != nil {
			if line = m[2]; !holds(m[1], slices.Concat(factors, t.python)) {
				continue
			}
		}
		if m := toxReference().FindStringSubmatch(line); m == nil {
			lines = append(lines, substitute(line))
		} else if t.Get(m[1], m[2]) != nil {
			lines = append(lines, t.setting(t.Get(m[1]), m[2], factors)...)
		}
	}
	return lines
}

// lineOf writes a command in TOML, which is a list of words, as it would be in INI.
func lineOf(item *markup.Node) string {
	if item.Kind() != markup.List {
		return item.Text()
	}
	var words []string
	for _, word := range item.Items() {
		words = append(append(words, word.Texts()...), word.Get("default").Texts()...)
		if word.Get("replace").Text() == "posargs" {
			words = append(words, posargs)
		}
	}
	return shell.Join(words...)
}

func holds(condition string, factors []string) bool {
	return slices.ContainsFunc(expandAll(condition), func(alternative string) bool {
		return !slices.ContainsFunc(strings.Split(alternative, "-"), func(factor string) bool {
			factor, negated := strings.CutPrefix(factor, "!")
			return slices.Contains(factors, factor) == negated
		})
	})
}

// posargs marks where a command takes the user's arguments.
const posargs = "--posargs"

// toxValues are the substitutions that are the same in every box.
var toxValues = map[string]string{
	"": posargs, "tty": "", "opts": "", "toxinidir": ".", "toxroot": ".", "envpython": "python", "/": "/",
}

// substitute fills in tox's values, as they are when it is given no argument.
func substitute(line string) string {
	const maxNesting, onlyToxKnows = 3, "$?"
	for range maxNesting {
		line = toxValue().ReplaceAllStringFunc(line, func(match string) string {
			name, rest, _ := strings.Cut(match[1:len(match)-1], ":")
			switch value, known := toxValues[strings.ReplaceAll(name, "_", "")]; {
			case known:
				return value
			case name == "posargs":
				return rest + " " + posargs
			case name == "env":
				_, otherwise, _ := strings.Cut(rest, ":")
				return otherwise
			}
			return onlyToxKnows
		})
	}
	return line
}
