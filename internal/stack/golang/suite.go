package golang

import (
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/script"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

var (
	// testFile leaves out the folders that the go command does.
	testFile  = lazy.Regexp(`^([^_/][^/]*/)*[^_./][^/]*_test\.go$`)
	testName  = lazy.Regexp(`^(Test|Example|Fuzz)\w*$`)
	holdsTest = lazy.Regexp(`(?m)^func (Test|Fuzz)\w*\(\w+ \*testing\.[TF]\)|// Output:`)
)

// readCommand is the stack's CommandReader.
func readCommand(_ *stack.Repo, _ string, c *script.Call) (m stack.Meaning, known bool) {
	program, words := c.Program(), c.Operands()
	switch {
	case program == "gotestsum", program == "richgo", program == "ginkgo":
	case program != "go":
		return m, false
	case len(words) == 0, c.Has("-fuzz", "-bench", "-c", "-list"):
		return stack.Meaning{Role: stack.Needless}, true
	case words[0] == "build", words[0] == "generate", words[0] == "run":
		return m, true
	case words[0] != "test":
		return stack.Meaning{Role: stack.Needless}, true
	}
	selection := stack.Selecting("go", c, []string{"-tags", "--tags", "-run", "-skip"}, []string{"-short"})
	return stack.Meaning{Role: stack.RunsTests, Selection: selection}, true
}

// addSuite passes over a module with no test of its own, as one that only pins tools is.
func (all *projects) addSuite(dir, work string) {
	tests := all.OwnFiles(dir, testFile(), "go.mod")
	all.AddProject(stack.Project{Stack: stack.Go, Dir: dir, Tests: stack.TestFiles(tests, path.Dir), Holds: holdsTest()})
	if len(tests) == 0 {
		return
	}
	suite := stack.Suite{Dir: dir, Command: "go test ./...", From: path.Join(dir, "go.mod"), Origin: stack.Fallback}
	hasWorkspace := func(above string) bool { return all.Has(above, "go.work") }
	if work == "off" && slices.ContainsFunc(stack.Ancestors(dir), hasWorkspace) {
		suite.Command = "GOWORK=off " + suite.Command
	}
	all.AddSuite(stack.Go, suite)
}

// focus is the stack's Focuser. The names choose the tests, and the files their packages.
func focus(r *stack.Repo, p stack.Project, f stack.Focus) []stack.Suite {
	var tests, packages []string
	for _, name := range f.Names {
		if top, _, _ := strings.Cut(name, "/"); testName().MatchString(top) {
			tests = text.AppendNew(tests, top)
		}
	}
	for _, file := range f.Files { // test data belongs to the nearest package above it
		for _, dir := range stack.Ancestors(path.Dir(file)) {
			if slices.ContainsFunc(p.Tests, func(t stack.TestFile) bool { return t.Place == dir }) {
				packages = text.AppendNew(packages, "./"+stack.Relative(p.Dir, dir+"/"))
				break
			}
		}
	}
	suite, found := r.Usual(p)
	if len(f.Names) == 0 { // files alone stand for their packages
		tests = []string{".*"}
	}
	if !found || !stack.Fit(tests) {
		return nil
	}
	if !stack.Fit(packages) {
		packages = []string{"./..."}
	}
	suite.Command = strings.TrimSuffix(suite.Command, "./...") +
		shell.Join(append([]string{"-run", "^(" + strings.Join(tests, "|") + ")$"}, packages...)...)
	return []stack.Suite{suite}
}
