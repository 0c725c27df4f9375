package python

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text"
)

var (
	testModule = lazy.Regexp(`(^|/)(test[^/]*|[^/]*_tests?)\.py$`)
	// pytestModule matches the modules that pytest collects unless it is told otherwise.
	pytestModule = lazy.Regexp(`(^|/)(test_[^/]*|[^/]*_test)\.py$`)
	// pytestStyle matches what unittest would not run.
	pytestStyle  = lazy.Regexp(`(?m)^((import|from) pytest\b|(async )?def test_|class Test\w*(\(object\))?:)`)
	hasTests     = lazy.Regexp(`\bdef test|TestCase|\bunittest\b`)
	notTests     = lazy.Regexp(`(?i)^(examples?|samples?|demos?|docs?|bench(marks?)?|scripts|tools|fuzz\w*)/`)
	manageFile   = lazy.Regexp(`^([^/]+/){0,2}manage\.py$`)
	siteSettings = lazy.Regexp(`^[^/]+/settings(/\w+)?\.py$`)
)

// A testFolder is a project's folder, or a member's, with the tests that are its own.
type testFolder struct {
	*project
	dir     string
	modules []string // relative to dir
	// others are the folders below it with tests that are not its own.
	others []string
	// settings is the file that configures pytest, and paths its testpaths.
	settings string
	paths    []string
	// plugins are those without which pytest would refuse its settings.
	plugins []string
}

// addSuites covers the project, and each member that its tests leave out.
func (p *project) addSuites(projects []string) {
	apart := map[string]bool{}
	for _, dir := range slices.Concat(projects, p.members) {
		apart[dir] = true
	}
	root := p.readTestFolder(p.dir, apart)
	covered := root.addSuite()
	for _, member := range p.members[1:] {
		named := slices.ContainsFunc(covered, func(pattern string) bool { return overlaps(path.Join(p.dir, pattern), member) })
		if !named && !stack.IsForeign(member) && !notTests().MatchString(member+"/") {
			p.readTestFolder(member, apart).addSuite()
		}
	}
}

// overlaps reports whether a pattern names a folder, or something above or in it.
func overlaps(pattern, dir string) bool {
	patterns, names := strings.Split(pattern, "/"), strings.Split(dir, "/")
	for i := range min(len(patterns), len(names)) {
		if matched, _ := path.Match(patterns[i], names[i]); !matched {
			return pattern == "."
		}
	}
	return true
}

func (p *project) readTestFolder(dir string, apart map[string]bool) *testFolder {
	const maxOthers = 50
	f := &testFolder{project: p, dir: dir}
	for _, file := range p.FilesUnder(dir, testModule()) {
		name, above := stack.Relative(dir, file), stack.Ancestors(path.Dir(file))
		owner := above[slices.IndexFunc(above, func(folder string) bool { return apart[folder] || folder == dir })]
		other := strings.TrimSuffix(notTests().FindString(name), "/")
		if owner != dir {
			other = stack.Relative(dir, owner)
		}
		switch {
		case stack.IsForeign(path.Dir(name)):
		case other == "":
			f.modules = append(f.modules, name)
		case len(f.others) < maxOthers && pytestModule().MatchString(name):
			f.others = text.AppendNew(f.others, other)
		}
	}
	f.readPytestSettings()
	return f
}

func (f *testFolder) readPytestSettings() {
	for _, place := range []struct {
		file   string
		format markup.Format
		keys   []string
	}{
		{"pytest.toml", markup.TOML, []string{"pytest"}}, {"pytest.ini", markup.INI, []string{"pytest"}}, {".pytest.ini", markup.INI, []string{"pytest"}},
		{pyproject, markup.TOML, []string{"tool", "pytest", "ini_options"}}, {pyproject, markup.TOML, []string{"tool", "pytest"}},
		{"tox.ini", markup.INI, []string{"pytest"}}, {"setup.cfg", markup.INI, []string{"tool:pytest"}},
	} {
		file := path.Join(f.dir, place.file)
		if settings := f.Parse(file, place.format).Get(place.keys...); settings != nil {
			f.settings, f.paths = file, strings.Fields(strings.Join(settings.Get("testpaths").Texts(), " "))
			f.plugins = strings.Fields(strings.Join(settings.Get("required_plugins").Texts(), " "))
			if strings.Contains(strings.Join(settings.Get("addopts").Texts(), " "), "--cov") {
				f.plugins = append(f.plugins, "pytest-cov")
			}
			return
		}
	}
}

// collectStatic returns the step without which a Django site that hashes its static files renders no page.
func (f *testFolder) collectStatic(c testCommand, dir string) string {
	const maxBytes, maxFiles = 256 << 10, 10
	if c.args[0] != "manage.py" {
		return ""
	}
	files := f.Small(maxBytes, f.FilesUnder(dir, siteSettings())...)
	if !slices.ContainsFunc(files[:min(len(files), maxFiles)], func(file string) bool { return strings.Contains(f.Text(file), "ManifestStaticFilesStorage") }) {
		return ""
	}
	c.args = []string{"manage.py", "collectstatic", "--noinput", "-v0"}
	return c.String() + "; "
}

// addSuite adds the folder's suite, if it has tests, and returns the paths that it is known to cover.
func (f *testFolder) addSuite() []string {
	c, dir, from := f.statedCommand()
	if from == "" || !f.hasRunner(c) {
		c, dir, from = f.usualCommand()
	}
	if from == "" {
		return nil
	}
	covered := f.paths
	if c.runsPytest() {
		f.pytest = true
		f.hint(f.root, slices.DeleteFunc(f.plugins, func(name string) bool { return f.wanted[name] })...)
		named := slices.DeleteFunc(slices.Clone(c.args[2:]), func(arg string) bool {
			return !f.Has(dir, arg) && len(f.Under(path.Join(dir, arg))) == 0
		})
		if len(named) > 0 {
			covered = named
		} else if len(f.paths) == 0 && dir == f.dir {
			for _, other := range f.others {
				c.args = append(c.args, "--ignore="+other)
			}
		}
	}
	f.AddSuite(stack.Python, stack.Suite{Dir: dir, Command: f.collectStatic(c, dir) + c.String(), From: from, Env: []string{"VIRTUAL_ENV=" + f.venv()}, Path: []string{f.venv() + "/bin"}})
	return covered
}

// hasRunner reports whether a command's runner will be in the environment.
func (f *testFolder) hasRunner(c testCommand) bool {
	if c.args[0] != "-m" || !runnerName().MatchString(c.args[1]) {
		return true
	}
	name, _, _ := strings.Cut(c.args[1], ".")
	return name == "pytest" || name == "unittest" || name == "django" || f.wanted[name]
}

// usualCommand goes by the files.
func (f *testFolder) usualCommand() (c testCommand, dir, from string) {
	const sampled, maxModuleBytes = 20, 1 << 20
	modules := f.Small(maxModuleBytes, stack.InEach([]string{f.dir}, f.modules[:min(len(f.modules), sampled)]...)...)
	f.Load(modules...)
	first := func(matches func(string) bool) string {
		if i := slices.IndexFunc(modules, func(file string) bool { return matches(f.Text(file)) }); i >= 0 {
			return modules[i]
		}
		return ""
	}
	existing := func(names ...string) string {
		if files := f.Small(stack.MaxManifestBytes, stack.InEach([]string{f.dir}, names...)...); len(files) > 0 {
			return files[0]
		}
		return ""
	}
	python := func(args ...string) testCommand { return testCommand{args: args} }
	pytest := cmp.Or(f.settings, existing("conftest.py", "tests/conftest.py", "test/conftest.py"))
	manage := slices.DeleteFunc(f.FilesUnder(f.dir, manageFile()), func(file string) bool {
		return stack.IsForeign(path.Dir(file)) || notTests().MatchString(stack.Relative(f.dir, file))
	})
	script, settings := existing("runtests.py", "run_tests.py", "tests/runtests.py"), existing("tests/settings.py", "tests/test_settings.py")
	tests, styled := first(hasTests().MatchString), first(pytestStyle().MatchString)
	switch {
	case len(f.paths) == 0 && tests == "" && (f.settings == "" || len(f.modules) == 0 && !f.hasTestsFolder()) && len(f.modules) <= sampled && script == "":
		return c, "", ""
	case pytest != "":
	case script != "":
		return python(stack.Relative(f.dir, script)), f.dir, script
	case len(manage) > 0 && !f.wanted["pytest-django"]:
		return python("manage.py", "test"), path.Dir(manage[0]), manage[0]
	case settings != "" && f.wanted["django"] && styled == "":
		return python("-m", "django", "test", "--settings=tests."+strings.TrimSuffix(path.Base(settings), ".py")), f.dir, settings
	case styled == "" && !f.wanted["pytest"]:
		return python(f.unittestArgs(stack.Relative(f.dir, cmp.Or(tests, path.Join(f.dir, f.modules[0]))))...), f.dir, cmp.Or(tests, f.root.manifest)
	}
	c = python("-m", "pytest")
	if len(f.paths) == 0 && len(f.modules) <= sampled && !slices.ContainsFunc(f.modules, pytestModule().MatchString) {
		c.args = append(c.args, f.modules...)
	}
	return c, f.dir, cmp.Or(pytest, styled, tests, f.root.manifest)
}

func (f *testFolder) hasTestsFolder() bool {
	return len(f.Under(path.Join(f.dir, "tests")))+len(f.Under(path.Join(f.dir, "test"))) > 0
}

// unittestArgs makes discovery reach a module: it enters only packages.
func (f *testFolder) unittestArgs(module string) []string {
	args := []string{"-m", "unittest", "discover"}
	for _, dir := range stack.Ancestors(path.Dir(module)) {
		if dir != "." && !f.Has(f.dir, dir, "__init__.py") {
			args = append(args, "-s", dir)
			break
		}
	}
	if name := path.Base(module); !strings.HasPrefix(name, "test") {
		args = append(args, "-p", "*"+name[strings.LastIndex(name, "_"):])
	}
	return args
}
