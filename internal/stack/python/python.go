package python

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/shell"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
)

// venvDir is the one environment that all of a repository's Python projects share.
const venvDir = "/deps/python"

// A pyProject is what pip has to install for one folder. Whichever manager the
// repository uses, its files are translated for pip, which honours the user's
// mirror where Poetry and uv's lockfile would not.
type pyProject struct {
	dir     string
	manager string // uv, poetry, pipenv, or empty for pip
	lock    pyLock
	// files are requirements files that pip reads itself.
	files []string
	// lines are the requirements and options that we gathered from the rest.
	lines []string
	// packages are the repository's own, by folder. pip never sees them.
	packages map[string]*pyPackage
	// named finds a package of the repository by its canonical name.
	named map[string]string
	// wanted holds the names of all that is fetched, as far as we read them.
	wanted map[string]bool
	// visited holds the files, extras and groups that have been added.
	visited map[visit]bool
	pipfile *markup.Node
}

type visit struct{ kind, path, name string }

// once reports whether this is the first visit to a thing.
func (y *pyProject) once(kind, path, name string) bool {
	id := visit{kind, path, name}
	first := !y.visited[id]
	y.visited[id] = true
	return first
}

var pythonSource = lazy.Regexp(`\.py$`)

func (p *planner) planPython() {
	var projects []*pyProject
	p.EachProject(p.pythonCandidates(), func(dir string, claimed map[string]bool) {
		y := p.readPythonProject(dir)
		for dir := range y.packages {
			claimed[dir] = true
		}
		for _, file := range y.files {
			claimed[path.Dir(file)] = true
		}
		if len(y.files)+len(y.lines)+len(p.FilesUnder(dir, pythonSource())) > 0 {
			projects = append(projects, y)
		}
	})
	if len(projects) == 0 {
		return
	}
	var dirs []string
	var wishes []stack.Requirement
	packages := map[string]*pyPackage{}
	for _, y := range projects {
		dirs = append(dirs, y.dir)
		required := y.pipfile.Get("requires")
		wishes = append(wishes, y.packages[y.dir].python,
			stack.Requirement{From: path.Join(y.dir, "Pipfile"), Text: cmp.Or(required.Get("python_full_version").Text(), required.Get("python_version").Text())})
		maps.Copy(packages, y.packages)
	}
	p.Plan.Runtimes = append(p.Plan.Runtimes, p.Runtime(toolchain, dirs, wishes...))
	roots := p.exposePackages(packages)
	// The outermost project goes last, so that its versions win.
	for i, y := range slices.Backward(projects) {
		p.installPython(y, strconv.Itoa(i), roots)
	}
	if len(projects) > 1 {
		p.Note("the Python projects share one environment: %s", stack.Some(dirs))
	}
}

func (p *planner) pythonCandidates() []string {
	dirs := p.Candidates("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "*requirements*.txt", "*requirements*.in")
	// A setup.py within a package is an ordinary module.
	dirs = slices.DeleteFunc(dirs, func(dir string) bool {
		return dir != "." && p.Has(dir, "__init__.py") && !p.Has(dir, "pyproject.toml") && !p.Has(dir, "requirements.txt")
	})
	for _, e := range p.Under(".") {
		if dir := path.Dir(e.Path); path.Base(dir) == "requirements" && path.Ext(e.Path) == ".txt" && !stack.IsForeign(dir) {
			dirs = append(dirs, path.Dir(dir))
		}
	}
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return path.Base(dir) == "requirements" })
	// Scripts that need only the standard library have no manifest at all.
	if len(dirs)+len(p.Candidates("package.json", "go.mod", "go.work", "Cargo.toml")) == 0 && len(p.FilesUnder(".", looseScript())) > 0 {
		return []string{"."}
	}
	return stack.OutermostFirst(dirs)
}

var looseScript = lazy.Regexp(`^((src|tests?)/)?[^/]+\.py$`)

func (p *planner) readPythonProject(dir string) *pyProject {
	y := &pyProject{dir: dir, packages: map[string]*pyPackage{}, named: map[string]string{}, wanted: map[string]bool{}, visited: map[visit]bool{}}
	own := p.ownPackage(y, dir)
	y.pipfile = p.Parse(path.Join(dir, "Pipfile"), markup.TOML)
	p.readPythonLock(y)

	workspace := own.project.Get("tool", "uv", "workspace")
	patterns := workspace.Get("members").Texts()
	for _, excluded := range workspace.Get("exclude").Texts() {
		patterns = append(patterns, "!"+excluded)
	}
	members := p.Members(dir, "pyproject.toml", patterns)
	p.Load(stack.InEach(members, "pyproject.toml")...)
	for _, member := range members {
		p.ownPackage(y, member)
	}
	for _, member := range append([]string{dir}, members...) {
		p.addPackage(y, member, nil)
		p.addDevelopment(y, y.packages[member])
	}
	p.addPipfile(y)
	p.addRequirementsFiles(y)
	p.addToxDeps(y)
	if own.unread && len(y.files) == 0 {
		p.Note("%s computes its requirements, and it is never run to find them: list them in a requirements.txt", path.Join(dir, "setup.py"))
	}
	return y
}

// toxSetting matches a tox line with a factor, a substitution or an option.
var toxSetting = lazy.Regexp(`^[\w,!.-]+\s*:|[{}]|^-`)

// addToxDeps covers the repositories that name their test runner only in tox.ini.
func (p *planner) addToxDeps(y *pyProject) {
	file := path.Join(y.dir, "tox.ini")
	if y.wanted["pytest"] {
		return
	}
	for _, line := range p.Parse(file, markup.INI).Get("testenv", "deps").Texts() {
		if !toxSetting().MatchString(line) {
			p.require(y, y.packages[y.dir], file, line)
		}
	}
}

var (
	pytestFile = lazy.Regexp(`^(\.?pytest\.(ini|toml)|(tests?/)?conftest\.py)$`)
	testModule = lazy.Regexp(`(^|/)(test_[^/]*|[^/]*_test)\.py$`)
	// pytestStyle matches what unittest would not run.
	pytestStyle = lazy.Regexp(`(?m)^((import|from) pytest\b|(async )?def test_)`)
)

// usesPytest goes by its settings, and then by the first few test modules.
func (p *planner) usesPytest(y *pyProject) bool {
	const sampled, maxModuleBytes = 20, 1 << 20
	section := func(file, name string) bool { return p.Parse(path.Join(y.dir, file), markup.INI).Get(name) != nil }
	if y.packages[y.dir].project.Get("tool", "pytest") != nil || len(p.FilesUnder(y.dir, pytestFile())) > 0 ||
		section("setup.cfg", "tool:pytest") || section("tox.ini", "pytest") {
		return true
	}
	modules := slices.DeleteFunc(p.FilesUnder(y.dir, testModule()), func(file string) bool {
		e, _ := p.Entry(file)
		return e.Link || e.Size > maxModuleBytes || stack.IsForeign(path.Dir(file))
	})
	modules = modules[:min(len(modules), sampled)]
	p.Load(modules...)
	return slices.ContainsFunc(modules, func(file string) bool { return pytestStyle().MatchString(p.Text(file)) })
}

func (p *planner) installPython(y *pyProject, id string, roots []string) {
	var calls []string
	for _, file := range y.files {
		calls = append(calls, shell.Join("pip_install", "-r", path.Join(sandbox.RepoDir, file)))
	}
	if len(y.lines) > 0 {
		wanted := p.Generate("requirements-"+id+".txt", strings.Join(slices.Concat(y.indexes(), y.lines), "\n")+"\n")
		call := shell.Join("pip_install", "-r", wanted)
		if len(y.lock.pins) > 0 {
			call = shell.Join("pip_install_locked", wanted, p.Generate("constraints-"+id+".txt", strings.Join(y.lock.pins, "\n")+"\n"), y.lock.name)
		}
		calls = append(calls, call)
	}
	if !y.wanted["pytest"] && y.named["pytest"] == "" && p.usesPytest(y) {
		calls = append(calls, "undeclared_pytest")
	}
	if y.manager != "" {
		calls = append(calls, shell.Join("optional", "getting "+y.manager, "get_manager "+y.manager))
		p.AddPath("/deps/tools/bin")
		p.Setenv(managerEnv[y.manager]...)
	}
	if len(calls) == 0 {
		return
	}
	p.Install(functions, "pip install", y.dir, append([]string{shell.Join(append([]string{"make_venv"}, roots...)...)}, calls...)...)
	p.AddPath(venvDir + "/bin")
	p.Setenv("VIRTUAL_ENV="+venvDir, "PIP_DISABLE_PIP_VERSION_CHECK=1")
}

// managerEnv makes each manager's `run` use our environment as it stands.
var managerEnv = map[string][]string{
	"uv":     {"UV_PROJECT_ENVIRONMENT=" + venvDir, "UV_PYTHON=" + venvDir + "/bin/python", "UV_NO_SYNC=1", "UV_PYTHON_DOWNLOADS=never"},
	"poetry": {"POETRY_VIRTUALENVS_CREATE=false"},
	"pipenv": {"PIPENV_VERBOSITY=-1"},
}

// indexes returns pip's options for the package indexes that the manifests add.
func (y *pyProject) indexes() []string {
	tool := y.packages[y.dir].project.Get("tool")
	var options []string
	for _, source := range slices.Concat(tool.Get("uv", "index").Items(), tool.Get("poetry", "source").Items(), y.pipfile.Get("source").Items()) {
		if url := strings.Fields(source.Get("url").Text()); len(url) == 1 && !strings.EqualFold(source.Get("name").Text(), "pypi") {
			options = append(options, "--extra-index-url "+url[0])
		}
	}
	return options
}
