package python_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/builtin"
	"github.com/sandbox/sandbox/internal/test/kit/plantest"
)

func workflow(commands ...string) string {
	return "jobs:\n  test:\n    steps:\n      - run: " + strings.Join(commands, "\n      - run: ") + "\n"
}

const ci = ".github/workflows/ci.yml"

func TestRequirements(t *testing.T) {
	// Each key is the runtime, development and hinted lists.
	for want, tree := range map[string]plantest.Files{
		"a inner | fast t | ": {
			"pyproject.toml": `[project]
name = "App"
dependencies = ["a", "lib @ {root:uri}/vendor/lib"]
optional-dependencies = { speed = ["fast"], tests = ["app[speed]"], docs = ["no"], test-gpu = ["no"] }
[dependency-groups]
dev = [{ include-group = "T" }]
t = ["t"]`,
			"vendor/lib/setup.cfg": "[options]\ninstall_requires =\n    inner  # why\n",
		},
		"a b>1 c ; os_name=='nt' | t | old": {
			"setup.py": `"""setup(no)"""
BASE = ["a"]  # base
if __name__ == "__main__":
    setup(name=name(), long_description=open("x, y").read(), install_requires=BASE + ['b>1'],
          extras_require={":os_name=='nt'": "c", "test": ("t",)}, tests_require=["old"])`,
		},
		" | c | pytest>=7 shared Django<6 fast": {"setup.cfg": "[options.extras_require]\ncrypto = c\n", "a.py": "",
			"tox.ini": `[tox]
envlist = py310-dj4, py{312,313}-dj{main,5,6}, lint
[base]
deps = shared
[testenv]
extras = crypto, absent
deps =
  pytest>=7
  {[base]deps}
  py27: mock
  dj4: Django<5
  dj{5,6}: Django<6
  !pypy: fast
  {env:MORE}
  ../outside`},
		" | g s | pytest-cov a>1": {
			"pyproject.toml": "dependency-groups.ui = ['g']\n[project]\nname = 'app'\noptional-dependencies.speed = ['s']",
			ci: workflow(`python -m pip install -U pip tox-gh "app[speed]" pytest-cov 'a>1' b==${{ matrix.b }} `+
				`--group ui`, "pip install -i https://other.test c", "pytest"),
		},
		" |  | n pytest-cov": {
			"noxfile.py": "import nox\ndef lint(s):\n    s.install('no')\ndef tests(s):\n    s.install('n', '-c', 'pins')\n" +
				"@nox.session\ndef docs(s):\n    s.install('no')\n",
			"pytest.ini": "[pytest]\naddopts = --cov=a", "test_a.py": plainTest,
		},
		" |  | unit": {"a.py": "", "tox.toml": "env.test = {deps = ['unit'], commands = [['pytest']]}"},
		" | f | h": {
			"pyproject.toml": "project = {name = 'a', optional-dependencies.x = ['f']}\n" +
				"tool.hatch.envs.test = {dependencies = ['h'], features = ['x']}",
		},
	} {
		plan := plantest.Plan(t, tree)
		var lists []string
		for _, name := range []string{"runtime", "development", "hinted"} {
			lists = append(lists, strings.Join(strings.Fields(plantest.Input(plan, stack.OwnDir+"/"+name+"-0.txt")), " "))
		}
		plantest.WantEqual(t, strings.Join(lists, " | "), want)
	}
}

func TestRequirementsFiles(t *testing.T) {
	plan := plantest.Plan(t, plantest.Files{
		"requirements.txt": "a==1 \\\n  --hash=sha256:00 # why\n-e ./lib\n./wheels/w-1-py3-none-any.whl\n" +
			"git+https://git.test/g#egg=g\n",
		"requirements-dev.txt":  "--requirement=requirements.txt\n-c pins/all.txt\n",
		"requirements-docs.txt": "d", "requirements-prod.txt": "p", "tests/requirements.txt": "t", "pins/all.txt": "a<2",
		"lib/setup.py": "setup(install_requires=['b'])", "wheels/w-1-py3-none-any.whl": "PK",
	})
	plantest.WantEqual(t, plantest.Inputs(plan),
		"pins/all.txt requirements-dev.txt requirements.txt tests/requirements.txt wheels/w-1-py3-none-any.whl")
	plantest.WantEqual(t, plantest.Input(plan, "requirements.txt"),
		"a==1    --hash=sha256:00\nfile:///work/repo/wheels/w-1-py3-none-any.whl\ngit+https://git.test/g#egg=g\n")
	plantest.WantIn(t, plantest.Steps(plan.Install), "need /work/repo/requirements.txt\n",
		"wish /work/repo/requirements-dev.txt\nwish /work/repo/tests/requirements.txt\n")
	plantest.WantIn(t, plantest.Steps(plan.Scripts), "cd /work/repo/lib && build")
	plantest.WantEqual(t, fmt.Sprint(plan.Notes), "[these requirements files are not installed: requirements-prod.txt]")
}

func TestManagerCalls(t *testing.T) {
	const project = "[project]\nname = 'a'\ndependencies = ['b']\noptional-dependencies = {test = ['t'], dev = ['d']}\n"
	for want, tree := range map[string]plantest.Files{
		"start '==0.9.1'\nuv_install '--extra dev --extra test --group test-a ' '--no-default-groups --extra test " +
			"--group test-a ' 'near ' 'git private '": {
			"pyproject.toml": project + `[dependency-groups]
test-a = []
test-b = []
[tool.uv]
required-version = "0.9.1"
conflicts = [[{group = "test-a"}, {group = "test-b"}]]
index = [{name = "own", url = "https://own.test/"}]`,
			"uv.lock": `name = "a"
source = { editable = "." }
name = "near"
source = { directory = "near" }
name = "git"
source = { git = "https://git.test/g" }
name = "private"
source = { registry = "https://own.test" }
name = "public"
source = { registry = "https://public.test" }`,
		},
		"get_tool poetry 'poetry>=2'\npoetry_install '-E dev -E test --with tests ' '-E test --only main --only tests '": {
			"pyproject.toml": project +
				"[tool.poetry]\nrequires-poetry = '>=2'\ngroup = {docs.optional = true, tests.optional = true, lint = {}}",
		},
		"pdm_install '-G dev -G test ' --prod": {
			"pyproject.toml": project, "pdm.lock": "groups = [\"default\"]\n",
		},
		"pipenv_install\nhold_pins\nwish":                     {"pyproject.toml": project, "Pipfile": ""},
		"unset UV_DEFAULT_INDEX\nneed /work/repo/requirement": {"requirements.txt": "-i https://own.test\na"},
		"uv_install '' '--no-default-groups '": {
			"pyproject.toml":               "[project]\nname = 'a'\n[tool.pdm.dev-dependencies]\ntest = ['b']\n",
			"uv.lock":                      "",
			"assets/test_requirements.txt": "./absent",
		},
		"if uv_install": {"pyproject.toml": project, ci: workflow("uv run pytest")},
	} {
		plantest.WantIn(t, plantest.Steps(plantest.Plan(t, tree).Install), want)
	}
}

func TestWhatIsBuilt(t *testing.T) {
	const named, backend = "[project]\nname = 'My-App'\ndependencies = ['a']\n", "[build-system]\nbuild-backend = 'b'\n"
	for _, c := range []struct {
		tree  plantest.Files
		built bool
	}{
		{plantest.Files{"pyproject.toml": named + backend}, true},
		{plantest.Files{"pyproject.toml": named, "src/my_app/a.py": ""}, true},
		{plantest.Files{"pyproject.toml": named, "main.py": ""}, false},
		{plantest.Files{"pyproject.toml": named + backend + "[tool.uv]\npackage = false"}, false},
		{plantest.Files{"pyproject.toml": named + backend + "[tool.poetry]\npackage-mode = false"}, false},
		{plantest.Files{"setup.py": "print('a wizard')"}, false},
	} {
		if plan := plantest.Plan(t, c.tree); len(plan.Scripts) > 0 != c.built || len(plan.Runtimes) != 1 {
			t.Errorf("%v: got %d scripts and %v", c.tree, len(plan.Scripts), plan.Runtimes)
		}
	}
}

func TestAManifestAloneGivesPython(t *testing.T) {
	plantest.WantIn(t, fmt.Sprint(plantest.Plan(t, plantest.Files{"pyproject.toml": "project.name = 'a'"}).Runtimes),
		"python")
}

func TestPythonOfItsDay(t *testing.T) {
	const classified = "setup(classifiers=['Programming Language :: Python :: 3.7', " +
		"'Programming Language :: Python :: 3.10'])"
	for _, c := range []struct {
		want string
		tree plantest.Files
	}{
		{"3.12", plantest.Files{"setup.py": classified}},
		{"3.10", plantest.Files{"setup.py": classified, "requirements.txt": "a==1"}},
		{"3.8", plantest.Files{"a.py": "", "tox.ini": "[tox]\nenvlist = py{27,36,38}-dj2, docs"}},
		{"3.12", plantest.Files{"setup.py": "setup(python_requires='>=3.9')", "tox.ini": "[tox]\nenvlist = py38"}},
	} {
		plantest.WantEqual(t, plantest.Plan(t, c.tree).Runtimes[0].Version, c.want)
	}
}

func TestComputedRequirementsBringWhatSetupReads(t *testing.T) {
	plan := plantest.Plan(t, plantest.Files{
		"setup.py":  "from a.pins import PINS\nsetup(install_requires=PINS + read('a', 'deps', 'more.txt'))",
		"README.md": "text", "a/__init__.py": "v", "a/core.py": "", "a/pins.py": "", "a/deps/more.txt": "",
		"tests/__init__.py": "",
	})
	plantest.WantEqual(t, plantest.Inputs(plan), "a/__init__.py a/deps/more.txt a/pins.py setup.py")
}

func TestACondaFileNamesWhatNothingElseDoes(t *testing.T) {
	tree := plantest.Files{
		"setup.py": "setup(install_requires=['numpy'])", "test_a.py": plainTest,
		"ci/requirements/py36.yml": "dependencies: [old]",
		"ci/requirements/environment.yml": `dependencies:
  - python=3.12
  - conda-forge::SciPy=1.5
  - matplotlib-base >=3
  - hdf5
  - "--index-url=https://other.test"
  - pip: [extra, "git+https://git.test/g"]`,
	}
	plan := plantest.Plan(t, tree)
	plantest.WantEqual(t, plantest.Input(plan, stack.OwnDir+"/conda-0.txt"), "scipy==1.5.*\nmatplotlib>=3\n")
	plantest.WantEqual(t, plantest.Input(plan, stack.OwnDir+"/hinted-0.txt"), "extra\n")
}

func TestNotes(t *testing.T) {
	for want, tree := range map[string]plantest.Files{
		"[pyproject.toml has its backend compute": {
			"pyproject.toml": "project = {name = 'a', dynamic = ['dependencies']}\nbuild-system.build-backend = 'b'",
		},
		"[pyproject.toml: these extras were not selected: gpu]": {
			"pyproject.toml":   "[project]\nname = 'a'\noptional-dependencies = {cli = ['c'], zip = ['z'], gpu = ['g']}",
			"requirements.txt": "-e .[cli]\nz==1",
		},
	} {
		plantest.WantIn(t, fmt.Sprint(plantest.Plan(t, tree).Notes), want)
	}
}

func TestHugeManifestsCostLittle(t *testing.T) {
	if testing.Short() {
		t.Skip("-short goes with the race detector, under which the pools of regexp drop their buffers")
	}
	const size = 128 << 10 // the limit is eight times that
	fill := func(start, part string) string { return start + strings.Repeat(part, (size-len(start))/len(part)) }
	for name, tree := range map[string]plantest.Files{
		"too large":    {"setup.py": strings.Repeat("a=1\n", 1<<20)},
		"assignments":  {"setup.py": fill("", "a=1\n")},
		"sums":         {"setup.py": fill("a=['x']\n", "a=a+a\n")},
		"one long sum": {"setup.py": fill("setup(install_requires=[]", "+['a']")},
		"a long list":  {"setup.py": fill("setup(install_requires=[", "'a',")},
		"annotations":  {"setup.py": fill("", "a: b\n")},
		"brackets":     {"setup.py": fill("a=", "[")},
		"keywords":     {"setup.py": fill("setup(", "a ")},
		"extras": {
			"setup.py": "a=[" + strings.Repeat("'a',", 1000) + "]\n" + fill("setup(extras_require={", "'k':a,")[:size-5000],
		},
		"tox": {
			"a.py": "", "tox.ini": "[tox]\nenvlist=" + strings.Repeat("{a,b}",
				300) + "\n[testenv]\ndeps=" + strings.Repeat("\n {[testenv]deps}", 5000),
		},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := builtin.Plan(t.Context(), tree, stack.Given{})
		runtime.ReadMemStats(&after)
		allocated := (after.TotalAlloc - before.TotalAlloc) >> 20
		if allocated > 32 || err != nil && !strings.Contains(err.Error(), "limit") {
			t.Errorf("%s: allocated %d MiB, and got %v", name, allocated, err)
		}
	}
}
