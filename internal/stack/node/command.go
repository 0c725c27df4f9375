package node

import (
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/stack/script"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

var (
	managers = []string{npm, pnpm, yarn, bun, "nr"}
	// runners are the programs that run tests, by the names of their packages.
	runners    = []string{"vitest", "jest", "mocha", "ava", "tap", "tape", "uvu", "jasmine"}
	testScript = lazy.Regexp(`(?i)^((ci|unit|integration)[:_-]?)?tests?([:_-].*)?$|` +
		`^(unit|spec|integration|jest|vitest|mocha)$`)

	allMembers  = []string{"--workspaces", "-ws", "--ws", "-r", "--recursive"}
	someMembers = []string{"--workspace", "-w", "--filter", "-F"}
	otherFolder = []string{"--prefix", "-C", "--dir", "--cwd"}
)

// scripts are a package's, by name.
type scripts struct{ *markup.Node }

// calledBy returns the name of the script that a call has a manager run, or "".
func calledBy(c *script.Call) string {
	if c.Program() == "node" && len(c.Words) > 2 && c.Words[1] == "--run" {
		return c.Words[2]
	}
	if !slices.Contains(managers, c.Program()) {
		return ""
	}
	isRun := false
	for i := 1; i < len(c.Words); i++ {
		switch word := c.Words[i]; {
		case slices.Contains(otherFolder, word), slices.Contains(someMembers, word) && (word != "-w" || c.Program() == npm):
			i++
		case word == "run", word == "run-script":
			isRun = true
		case strings.HasPrefix(word, "-"):
		case c.Program() == bun && word == "test" && !isRun: // Bun's own runner
			return ""
		case c.Program() == npm && word == "t":
			return "test"
		default:
			return word
		}
	}
	return ""
}

// calls returns those of a script and its pre script, and of the scripts that they call.
func (s scripts) calls(name string) (calls []*script.Call) {
	const maxScripts = 32
	visited := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if visited[name] || len(visited) >= maxScripts || s.Get(name) == nil {
			return
		}
		visited[name] = true
		visit("pre" + name)
		for _, c := range script.Parse(s.Get(name).Text()).Calls() {
			calls = append(calls, c)
			visit(calledBy(c))
		}
	}
	visit(name)
	return calls
}

// runnerIn returns the part of a call from its runner on, or nil.
func runnerIn(c *script.Call) *script.Call {
	for i, word := range c.Words {
		name := path.Base(word)
		isBuiltIn := name == "node" && c.Has("--test") || name == bun && calledBy(c) == "" && c.Has("test")
		if isBuiltIn || slices.Contains(runners, name) {
			return c.From(i)
		}
	}
	return nil
}

func selectionOf(runner *script.Call) stack.Selection {
	filters := []string{"-t", "--testNamePattern", "-g", "--grep", "--test-name-pattern"}
	return stack.Selecting(runner.Program(), runner, filters, nil)
}

// meaning sums up a script that runs tests.
func (s scripts) meaning(name string) stack.Meaning {
	m := stack.Meaning{Role: stack.RunsTests}
	for _, c := range s.calls(name) {
		if runner := runnerIn(c); runner != nil {
			selection := selectionOf(runner)
			m.Variant, m.Paths = m.Variant+selection.Variant, strings.TrimSpace(m.Paths+" "+selection.Paths)
		}
		m.Members = m.Members || testsMembers(c)
	}
	if m.Paths == "" {
		m.Paths = name
	}
	return m
}

// testsMembers reports whether a call runs the test script of every member of a workspace.
func testsMembers(c *script.Call) bool {
	return calledBy(c) == "test" && c.Has(allMembers...) && !c.Has(someMembers...)
}

// readCommand is the stack's CommandReader.
func readCommand(r *stack.Repo, dir string, c *script.Call) (m stack.Meaning, known bool) {
	name, program := calledBy(c), c.Program()
	viaTool := program == "npx" || program == "bunx" || slices.Contains(managers, program)
	for _, flag := range c.Values(otherFolder...) {
		if _, folder, _ := strings.Cut(flag, "="); viaTool {
			if dir, known = stack.Within(dir, folder); !known {
				return stack.Meaning{Role: stack.Departs}, true
			}
		}
	}
	own := scripts{r.ParseHint(path.Join(dir, manifestName), markup.JSON).Get("scripts")}
	isScript := own.Get(name) != nil || c.Has(allMembers...) || c.Has(someMembers...)
	switch runner := runnerIn(c); {
	case isScript && name != "" && name != "install" && name != "ci":
		m = own.meaningOfCall(name, c)
	case program == "corepack", slices.Contains(managers, program) && installs(c, name):
		m.Role = installRole(c, name)
	case runner != nil && (viaTool || runner.Program() == program || slices.Contains([]string{"nyc", "c8"}, program)):
		m = stack.Meaning{Role: stack.RunsTests, Selection: selectionOf(runner)}
	case !viaTool:
		return m, false
	case c.Has("playwright", "cypress"):
		m.Role = stack.Brings
	case stack.OnlyChecks(strings.Join(c.Operands(), " ")), c.Has("--noEmit"):
		m.Role = stack.Needless
	}
	m.Target = dir
	return m, true
}

func (s scripts) meaningOfCall(name string, c *script.Call) stack.Meaning {
	m := s.meaning(name)
	switch {
	case stack.OnlyChecks(name), stack.IsSideName(name), s.watches(name):
		return stack.Meaning{Role: stack.Needless}
	case !testScript().MatchString(name) && m.Paths == name:
		if slices.Contains(buildScripts, name) {
			return stack.Meaning{Role: stack.Builds}
		}
		return stack.Meaning{}
	}
	if i := slices.Index(c.Words, "--"); i >= 0 {
		m.Paths = strings.Join(append([]string{m.Paths}, c.From(i).Operands()...), " ")
	} else if c.Program() == npm {
		m.Separator = "--"
	}
	m.Paths = strings.Join(append([]string{m.Paths}, c.Values(someMembers...)...), " ")
	m.Members = m.Members || testsMembers(c)
	return m
}

// installs reports whether a manager's own command, by that name, deals with packages or settings.
func installs(c *script.Call, name string) bool {
	own := strings.Fields("install i ci add remove uninstall up update upgrade " +
		"config set cache ls list why link dedupe store")
	return slices.Contains(own, name) || name == "" && c.Program() == yarn
}

func installRole(c *script.Call, name string) stack.Role {
	changes := slices.Contains([]string{"install", "i", "add", "remove", "uninstall", "up", "upgrade"}, name)
	isElsewhere := c.Has("-g", "-fg", "--global") || c.Has(otherFolder...) || c.Has(someMembers...)
	if changes && len(c.Operands()) > 1 && !isElsewhere {
		return stack.Departs
	}
	return stack.Needless
}
