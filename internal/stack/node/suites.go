package node

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
)

// maxLookedInto bounds the members whose test files are read: each costs a round trip.
const maxLookedInto = 30

// testScripts are the names that a test script goes by, the best first.
var testScripts = []string{"test", "test:ci", "test:run", "test:once", "test:unit", "test-ci", "test-unit", "tests", "unit", "test:node", "spec", "jest", "vitest", "mocha"}

var (
	placeholder = lazy.Regexp(`^\s*(echo\s[^&|;]*)?((&&|;)?\s*(exit \d|true|:))?\s*$`)
	// watchFlag matches what keeps a runner waiting for changes, even with CI set.
	watchFlag  = lazy.Regexp(`(?:\s--(?:watch(?:All|-all)?(?:[= ]true)?|ui)|(\b(?:mocha|ava|vitest|tsc)\b[^&|;]*?)\s-w|(\bvitest)\s+(?:watch|dev))(\s|$)`)
	watcher    = lazy.Regexp(`\b(nodemon|chokidar|onchange|watchexec|cypress open)\b`)
	scriptCall = lazy.Regexp(`\b(?:npm|pnpm|yarn|bun|nr|node --run)(?: +(?:run|run-script|-r|-s|--recursive|--silent))* +([\w:.-]+)`)
	testFile   = lazy.Regexp(`(^test/[^/]+|[._-]test|(^|/)test|(^|/)test-[^/]+)\.[cm]?js$`)
	bunTest    = lazy.Regexp(`[._](test|spec)\.[jt]sx?$`)
)

// addSuites adds the root's test script, which stands for a workspace's members.
// Without one it adds those of the members.
func (p *project) addSuites() {
	if p.addScriptSuite(p.dir) {
		return
	}
	found := false
	for _, member := range p.members {
		if !stack.IsForeign(member) && p.addScriptSuite(member) {
			found = true
		}
	}
	switch {
	case found:
	case p.manager.name == bun && len(p.FilesUnder(p.dir, bunTest())) > 0:
		p.addSuite(p.dir, "bun test", "")
	case p.usesNodeTest():
		p.addSuite(p.dir, "node --test", "")
	}
}

// sample reads the first few files below dir that match.
func (p *project) sample(dir string, pattern *regexp.Regexp) []string {
	const sampled, maxBytes = 8, 64 << 10
	files := slices.DeleteFunc(p.FilesUnder(dir, pattern), func(file string) bool { return stack.IsForeign(path.Dir(file)) })
	files = p.Small(maxBytes, files[:min(len(files), sampled)]...)
	p.Load(files...)
	return files
}

func (p *project) usesNodeTest() bool {
	return slices.ContainsFunc(p.sample(p.dir, testFile()), func(file string) bool { return strings.Contains(p.Text(file), "node:test") })
}

func (p *project) script(dir, name string) string { return p.packages[dir].Get("scripts", name).Text() }

func (p *project) addScriptSuite(dir string) bool {
	names := slices.DeleteFunc(slices.Clone(testScripts), func(name string) bool { return placeholder().MatchString(p.script(dir, name)) })
	if len(names) == 0 {
		return false
	}
	for _, name := range names {
		if text := p.expand(dir, name, 0); watchFlag().MatchString(text) || watcher().MatchString(text) {
			continue
		}
		separator := ""
		if p.manager.name == npm {
			separator = "--"
		}
		command := p.run(name)
		if dir == p.dir || len(p.Plan.Suites) < maxLookedInto {
			command = p.buildFirst(dir, name) + command
		}
		p.addSuite(dir, command, separator)
		return true
	}
	text := p.expand(dir, names[0], 0)
	if watcher().MatchString(text) {
		p.Note("%s: the %s script only watches for changes, and is not run", path.Join(dir, manifestName), names[0])
		return false
	}
	for watchFlag().MatchString(text) {
		text = watchFlag().ReplaceAllString(text, "$1$2$3")
	}
	p.addSuite(dir, text, "")
	return true
}

// expand returns a script with the scripts that it calls written out.
func (p *project) expand(dir, name string, depth int) string {
	const maxDepth, maxCalls, maxLength = 3, 8, 2000
	text, calls := p.script(dir, name), 0
	if depth == maxDepth || len(text) > maxLength {
		return text[:min(len(text), maxLength)]
	}
	return scriptCall().ReplaceAllStringFunc(text, func(call string) string {
		called := scriptCall().FindStringSubmatch(call)[1]
		if calls++; called == name || p.script(dir, called) == "" || calls > maxCalls {
			return call
		}
		return p.expand(dir, called, depth+1)
	})
}

func (p *project) run(script string) string {
	if script == "test" && p.manager.name != bun { // `bun test` is Bun's own runner
		return p.manager.name + " test"
	}
	return p.manager.name + " run " + script
}

func (p *project) addSuite(dir, command, separator string) {
	bins := stack.InEach([]string{path.Join(sandbox.RepoDir, dir), path.Join(sandbox.RepoDir, p.dir)}, "node_modules/.bin")
	p.AddSuite(stack.Node, stack.Suite{
		Dir: dir, Command: command, From: path.Join(dir, manifestName), Separator: separator,
		Path: append(p.managerPath(), slices.Compact(bins)...),
		Env:  []string{"CI=true"}, // or some runners would watch
	})
}
