package java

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

const extension = `\.(java|kt|groovy)$`

var (
	testFile = lazy.Regexp(`(^|/)src/test/(java|kotlin|groovy)/(.*/)?(Test\w*|\w*(Tests?|TestCase|Spec))` + extension)
	// laterTest matches what only a later phase or another task runs.
	laterTest = lazy.Regexp(`(^|/)src/(test/.*/(IT[A-Z]\w*|\w*IT(Case)?)|[a-z]\w*Test/.*\w(Tests?|IT|Spec))` + extension)
	holdsTest = lazy.Regexp(`@(\w*Test|TestFactory)\b|\bvoid test|\bSpecification\b`)
	nameBreak = lazy.Regexp(`\W`)
	// selects matches what has a build run other tests than its default: a profile, a filter, a task of its own.
	selects = lazy.Regexp(`^(-P.+|-D(it\.test|test|groups)=.+|--tests.*|(:[\w-]+)*:?[a-z]\w*Tests?)$`)
)

// readCommand is the stack's CommandReader.
func readCommand(_ *stack.Repo, _ string, c *script.Call) (m stack.Meaning, known bool) {
	if !slices.Contains([]string{"mvn", "mvnw", "gradle", "gradlew"}, c.Program()) {
		return m, false
	}
	var variant []string
	for i, word := range c.Words {
		if i > 0 && c.Words[i-1] == "-P" {
			word = "-P" + word
		}
		if selects().MatchString(word) && word != "cleanTest" {
			variant = append(variant, word)
		}
	}
	hasOwnTask := strings.HasPrefix(c.Program(), "gradle") && len(variant) > 0
	tests := hasOwnTask || c.Has("test", "package", "verify", "install", "check", "build")
	if !tests || c.Has("-DskipTests", "-Dmaven.test.skip", "deploy") || slices.ContainsFunc(variant, stack.IsSideName) {
		return stack.Meaning{Role: stack.Needless}, true
	}
	return stack.Meaning{Role: stack.RunsTests, Selection: stack.Selection{Variant: strings.Join(variant, " ")}}, true
}

// addSuite enters a build in the census. Its test phase goes before a workflow's
// longer goals, whose plugins the box mostly lacks.
func (all *builds) addSuite(root, command, from string) {
	tests := stack.TestFiles(all.OwnFiles(root, testFile()), moduleOf)
	tests = append(tests, stack.TestFiles(all.OwnFiles(root, laterTest()), path.Clean)...)
	all.AddProject(stack.Project{Stack: stack.Java, Dir: root, Tests: tests, Holds: holdsTest()})
	all.AddSuite(stack.Java, stack.Suite{Dir: root, Command: command, From: from, Origin: stack.FromManifest})
}

// moduleOf returns the folder of the module that has a test file.
func moduleOf(file string) string {
	return path.Join(".", file[:strings.LastIndex("/"+file, "/src/test/")])
}

// focus is the stack's Focuser. It runs whole classes.
func focus(r *stack.Repo, p stack.Project, f stack.Focus) (suites []stack.Suite) {
	var classes, modules []string
	for _, test := range p.Tests {
		class := strings.TrimSuffix(path.Base(test.Path), path.Ext(test.Path))
		isNamed := func(name string) bool { return slices.Contains(nameBreak().Split(name, -1), class) }
		if test.Place != test.Path && (slices.ContainsFunc(f.Names, isNamed) ||
			len(f.Names) == 0 && slices.Contains(f.Files, test.Path)) {
			classes, modules = append(classes, class), append(modules, path.Clean(stack.Relative(p.Dir, test.Place+"/")))
		}
	}
	suite, found := r.Usual(p)
	if !found || !stack.Fit(classes) {
		return nil
	}
	if strings.HasPrefix(suite.Command, "mvn") {
		suite.Command += " -Dmaven.test.failure.ignore -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false " +
			shell.Join("-Dtest="+strings.Join(classes, ","), "-am", "-pl", strings.Join(text.AppendNew(nil, modules...), ","))
		return []stack.Suite{suite}
	}
	for _, module := range text.AppendNew(nil, modules...) { // Gradle fails a module in which a filter finds nothing
		one := suite
		one.Command += " -p " + shell.Quote(module)
		for i, class := range classes {
			if modules[i] == module {
				one.Command += " --tests " + shell.Quote(class)
			}
		}
		suites = append(suites, one)
	}
	return suites
}
