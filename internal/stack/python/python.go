// Package python plans Python projects. The project's own manager installs its
// dependencies into a .venv beside it: uv, Poetry, PDM or Pipenv. Its own backend
// then builds it in the box.
package python

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

const pyproject = "pyproject.toml"

// Planner is the planner for Python.
var Planner = stack.Planner{
	Name:      stack.Python,
	Manifests: manifests,
	Settings: []string{
		"tox.ini", "tox.toml", "pytest.ini", "uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock",
		"requirements.txt", "requirements-dev.txt",
	},
	Sources:      []string{".py"},
	Toolchain:    toolchain,
	Functions:    installScript + managersScript + backendsScript + datedScript,
	PackageName:  lazy.Regexp(`^[A-Za-z0-9][\w.-]*(\[[\w.,-]+\])?([<>=!~]=?[\w.*+!]+(,[<>=!~]=?[\w.*+!]+)*)?$`),
	Plan:         plan,
	Command:      readCommand,
	Focus:        focus,
	Declared:     readers,
	TestSettings: testSettings,
	Inventory:    inventory,
}

var (
	manifests    = []string{pyproject, "setup.py", "setup.cfg", "Pipfile", "*requirements*.txt"}
	pythonSource = lazy.Regexp(`\.py$`)
	surelyPython = lazy.Regexp(`\.(py|ipynb)$|(^|/)(pyproject\.toml|setup\.cfg|Pipfile|requirements[^/]*)$`)
	looseScript  = lazy.Regexp(`^((src|tests?)/)?[^/]+\.py$`)
)

func plan(r *stack.Repo) {
	var projects []*project
	var dirs []string
	var versions []stack.Requirement
	referenced := 0
	r.EachProject(candidates(r), func(dir string, claimed map[string]bool) {
		p := readProject(r, dir, &referenced)
		for dir := range p.packages {
			claimed[dir] = true
		}
		for _, file := range slices.Concat(p.runtime.files, p.hinted.files) {
			claimed[path.Dir(file)] = true
		}
		if p.isPython() {
			projects, dirs, versions = append(projects, p), append(dirs, dir), append(versions, p.pythonVersions()...)
		}
	})
	if len(projects) == 0 {
		return
	}
	runtime := r.Runtime(dirs, versions...)
	r.Plan.Runtimes = append(r.Plan.Runtimes, runtime)
	var outermost *project
	for i, p := range projects {
		p.id = i
		p.addHints(runtime.Version)
		p.addSuites(dirs)
		p.addAdders()
		p.withhold(len(projects) == 1)
		if p.install(runtime) {
			outermost = cmp.Or(outermost, p)
		}
	}
	if outermost != nil {
		r.Plan.Shared = append(r.Plan.Shared, stack.Step{Name: "Fetching uv", Script: getUvScript, Online: true})
	}
	setEnv(r, outermost, dirs[0])
}

// setEnv activates the outermost environment, if there is any.
func setEnv(r *stack.Repo, outermost *project, dir string) {
	r.Setenv("PIP_DISABLE_PIP_VERSION_CHECK=1")
	r.SetOffline("PIP_NO_INDEX=1", "UV_OFFLINE=1")
	if outermost == nil {
		root := stack.InBox(dir)
		r.Setenv("PYTHONPATH="+root+"/src:"+root, "PYTHONDONTWRITEBYTECODE=1")
	} else {
		r.AddPath(outermost.venv() + "/bin")
		r.AddPath("/deps/tools/bin")
		// With UV_PYTHON, uv keeps an environment whose version is not quite that of .python-version.
		r.Setenv("VIRTUAL_ENV="+outermost.venv(), "UV_PYTHON=3", "UV_PYTHON_DOWNLOADS=never", "UV_LINK_MODE=copy")
		r.SetOffline("PIP_FIND_LINKS=/deps/wheels", "UV_FIND_LINKS=/deps/wheels")
		r.Hide("bytecode", "__pycache__/")
	}
	r.AddPath(sandbox.HomeDir + "/.local/bin")
}

func candidates(r *stack.Repo) []string {
	dirs := r.Candidates(append(manifests, "*requirements*.in")...)
	// A setup.py within a package is an ordinary module.
	dirs = slices.DeleteFunc(dirs, func(dir string) bool {
		return dir != "." && r.Has(dir, "__init__.py") && !r.Has(dir, pyproject) && !r.Has(dir, "requirements.txt")
	})
	// With no Python beside it, a file that only has the word in its name is data.
	dirs = slices.DeleteFunc(dirs, func(dir string) bool {
		return dir != "." && len(r.FilesUnder(dir, surelyPython())) == 0
	})
	for _, e := range r.Under(".") {
		dir := path.Dir(e.Path)
		if path.Base(dir) == "requirements" && path.Ext(e.Path) == ".txt" && !stack.IsForeign(dir) {
			dirs = append(dirs, path.Dir(dir))
		}
	}
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return strings.Contains("/"+dir+"/", "/requirements/") })
	if len(dirs) == 0 && hasLooseScripts(r) {
		return []string{"."}
	}
	return stack.OutermostFirst(dirs)
}

// hasLooseScripts reports whether the repository is Python that needs only the standard library,
// and so has no manifest. Beside another stack's tests, it takes a command that runs Python's.
func hasLooseScripts(r *stack.Repo) bool {
	isPython := func(s stack.Suite) bool { return s.Stack == stack.Python }
	tests := r.OwnFiles(".", pytestModule())
	switch {
	case len(tests) > 0 && slices.ContainsFunc(slices.Concat(r.WorkflowSuites(), r.Recipes(".")), isPython):
		return true
	case len(r.Plan.Suites) > 0, r.LaterStackApplies():
		if len(tests) > 0 { // the census lists them
			files := stack.TestFiles(tests, path.Clean)
			r.AddProject(stack.Project{Stack: stack.Python, Dir: ".", Tests: files, Holds: holdsTest()})
		}
		return false
	}
	return len(tests) > 0 || len(r.Plan.Projects) == 0 && len(r.FilesUnder(".", looseScript())) > 0
}
