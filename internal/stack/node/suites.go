package node

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/script"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// maxLookedInto bounds the members whose test files are read: each costs a round trip.
const maxLookedInto = 30

// testScripts are the names that a test script goes by, the best first.
var testScripts = strings.Fields("test test:ci test:run test:once test:unit test-ci test-unit tests unit test:node " +
	"spec jest vitest mocha")

var (
	// testFile matches what is named as a test, or lies in a folder of tests.
	testFile = lazy.Regexp(`((^|/)(tests?|spec|__tests__)/.+|[._-](test|spec)|(^|/)test|(^|/)test-[^/]+)\.[cm]?[jt]sx?$`)
	// typesOnly matches the tests that a compiler checks, and no runner runs.
	typesOnly = lazy.Regexp(`[.-]d\.[cm]?ts$|(^|/)(test-d|typings|types)/`)
	holdsTest = lazy.Regexp(`(?m)^\s*(await )?(\w+\.)?(it|test|describe|suite)(\.\w+)*\s*[(` + "`]")
	nodeTest  = lazy.Regexp(`(^test/[^/]+|[._-]test|(^|/)test|(^|/)test-[^/]+)\.[cm]?js$`)
	bunTest   = lazy.Regexp(`[._](test|spec)\.[jt]sx?$`)
)

// addSuites enters the project and each member of its workspace in the census.
func (p *project) addSuites() {
	isUntested := func(dir string) bool { return p.scripts(dir).Get("test") == nil }
	members := slices.DeleteFunc(slices.Clone(p.members), isUntested)
	found := p.addPackageSuites(p.dir, members)
	for _, member := range p.members {
		found = p.addPackageSuites(member, nil) || found
	}
	if command := p.runnerAlone(); !found && command != "" {
		p.AddSuite(stack.Node, stack.Suite{Dir: p.dir, Command: command, From: p.file(manifestName), Origin: stack.Fallback})
	}
}

// runnerAlone is the command for tests that no script runs, where the files call for one.
func (p *project) runnerAlone() string {
	usesNodeTest := func(file string) bool { return strings.Contains(p.Text(file), "node:test") }
	switch {
	case len(p.OwnFiles(p.dir, testFile())) == 0:
		return ""
	case p.manager.name == bun && len(p.FilesUnder(p.dir, bunTest())) > 0:
		return "bun test"
	case slices.ContainsFunc(p.sample(p.dir, nodeTest()), usesNodeTest):
		return "node --test"
	}
	for _, runner := range []string{"vitest", "jest", "mocha", "ava"} {
		if p.root.Get("devDependencies", runner) != nil {
			return runner
		}
	}
	return ""
}

// sample reads the first few files below dir that match.
func (p *project) sample(dir string, pattern *regexp.Regexp) []string {
	const sampled = 8
	return p.LoadHints(sampled, p.OwnFiles(dir, pattern))
}

func (p *project) scripts(dir string) scripts { return scripts{p.packages[dir].Get("scripts")} }

// isPlaceholder reports whether a script only prints and exits, as the one of `npm init` does.
func (s scripts) isPlaceholder(name string) bool {
	parsed := script.Parse(s.Get(name).Text())
	return parsed != nil && !slices.ContainsFunc(parsed.Calls(), func(c *script.Call) bool {
		return !slices.Contains([]string{"echo", "exit", "true", ":"}, c.Program())
	})
}

// addPackageSuites adds a package's test script, and reports whether it has one.
// Without one named test, its other test scripts follow for what the first leaves.
func (p *project) addPackageSuites(dir string, members []string) bool {
	bins := stack.InEach([]string{stack.InBox(dir), stack.InBox(p.dir)}, "node_modules/.bin")
	tests := slices.DeleteFunc(p.OwnFiles(dir, testFile(), manifestName), typesOnly().MatchString)
	p.AddProject(stack.Project{
		Stack: stack.Node, Dir: dir, Members: members, Tests: stack.TestFiles(tests, path.Clean), Holds: holdsTest(),
		Path: append(p.managerPath(), slices.Compact(bins)...),
		Env:  []string{"CI=true"}, // or some runners would watch
	})
	own := p.scripts(dir)
	names := slices.DeleteFunc(slices.Clone(testScripts), own.isPlaceholder)
	if len(names) == 0 {
		return false
	}
	i := slices.IndexFunc(names, func(name string) bool { return !own.watches(name) })
	name := names[max(i, 0)]
	suite := p.scriptSuite(dir, name, stack.FromManifest)
	if i < 0 {
		if suite.Command, suite.Separator = own.unwatched(name), ""; suite.Command == "" {
			p.Plan.LeftOut = append(p.Plan.LeftOut, stack.LeftOut{
				Path: suite.From, Reason: "its " + name + " script only watches for changes", Ours: true,
			})
			return false
		}
	} else if dir == p.dir || len(p.Plan.Suites) < maxLookedInto {
		suite.Command = p.buildFirst(dir, name) + suite.Command
	}
	p.AddSuite(stack.Node, suite)
	for _, other := range own.Keys() {
		usual := testScript().MatchString(other) && !stack.OnlyChecks(other) && !stack.IsSideName(other)
		if own.isPlaceholder("test") && other != name && usual && !own.isPlaceholder(other) && !own.watches(other) {
			p.AddSuite(stack.Node, p.scriptSuite(dir, other, stack.FromSettings))
		}
	}
	return true
}

func (p *project) scriptSuite(dir, name string, origin stack.Origin) stack.Suite {
	suite := stack.Suite{Dir: dir, Command: p.run(name), From: path.Join(dir, manifestName), Origin: origin}
	suite.Meaning = p.scripts(dir).meaning(name)
	if p.manager.name == npm {
		suite.Separator = "--"
	}
	return suite
}

func (p *project) run(script string) string {
	if script == "test" && p.manager.name != bun { // `bun test` is Bun's own runner
		return p.manager.name + " test"
	}
	return p.manager.name + " run " + shell.Quote(script)
}
