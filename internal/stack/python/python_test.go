package python_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/testkit/plantest"
)

func TestPythonRequirements(t *testing.T) {
	for want, tree := range map[string]plantest.Files{
		"a>=1.2,<2\nb[x]>=0.2.1,<0.3\nc>=1.4,<1.5 ; python_version < \"3.11\"\nc==2 ; sys_platform == \"linux\"\nd @ git+ssh://git@git.test/d@v1\nt\n": {
			"pyproject.toml": `[tool.poetry.dependencies]
python = "^3.9"
a = "^1.2"
b = { version = "^0.2.1", extras = ["x"] }
c = [{ version = "~1.4", python = "<3.11" }, { version = "2", platform = "linux" }]
d = { git = "git@git.test:d", tag = "v1" }
e = { version = "*", optional = true }
[tool.poetry.group]
docs = { optional = true, dependencies.f = "*" }
test.dependencies.t = "*"`,
		},
		"a @ git+https://git.test/a@abc\ninner\nfast\n": {
			"pyproject.toml": `[project]
name = "App"
dependencies = ["a", "lib"]
optional-dependencies = { speed = ["fast"], tests = ["app[speed]"], docs = ["no"] }
[tool.uv.sources]
a = { git = "https://git.test/a" }
lib = { path = "vendor/lib" }`,
			"uv.lock":              "[[package]]\nname = 'a'\nsource = { git = 'https://git.test/a?branch=b#abc' }",
			"vendor/lib/setup.cfg": "[options]\ninstall_requires =\n    inner  # why\n",
		},
		"a\nb>1\nc ; os_name=='nt'\nt\n": {
			"setup.py": `"""setup(no)"""
BASE = ["a"]  # base
if __name__ == "__main__":
    setup(name=name(), long_description=open("x, y").read(), install_requires=BASE + ['b>1'],
          extras_require={":os_name=='nt'": "c", "test": ("t",)})`,
		},
		"pytest>=7\n": {"setup.cfg": "", "tox.ini": "[testenv]\ndeps =\n  pytest>=7\n  py27: mock\n"},
	} {
		plantest.WantEqual(t, plantest.Input(plantest.Plan(t, tree), stack.OwnDir+"/requirements-0.txt"), want)
	}
}

func TestRequirementsFiles(t *testing.T) {
	plan := plantest.Plan(t, plantest.Files{
		"requirements.txt":      "a==1 \\\n  --hash=sha256:00 # why\n-e ./lib\n./wheels/w-1-py3-none-any.whl\ngit+https://git.test/g#egg=g\n",
		"requirements-dev.txt":  "--requirement=requirements.txt\n-c pins/all.txt\n",
		"requirements-docs.txt": "d", "requirements-prod.txt": "p", "tests/requirements.txt": "t", "pins/all.txt": "a<2",
		"lib/setup.py": "setup(install_requires=['b'])", "wheels/w-1-py3-none-any.whl": "PK",
	})
	plantest.WantEqual(t, plantest.Inputs(plan), "pins/all.txt requirements-dev.txt requirements.txt tests/requirements.txt wheels/w-1-py3-none-any.whl")
	plantest.WantEqual(t, plantest.Input(plan, "requirements.txt"), "a==1    --hash=sha256:00\nfile:///work/repo/wheels/w-1-py3-none-any.whl\ngit+https://git.test/g#egg=g\n")
	plantest.WantIn(t, plantest.Steps(plan.Install), "/work/repo/lib\npip_install -r /work/repo/requirements-dev.txt\npip_install -r /work/repo/tests/requirements.txt\n")
	plantest.WantEqual(t, fmt.Sprint(plan.Notes), "[these requirements files are not installed: requirements-prod.txt]")
}

func TestLockWithSeveralVersions(t *testing.T) {
	plan := plantest.Plan(t, plantest.Files{"pyproject.toml": "project.dependencies=['a']", "uv.lock": `package = [
		{ name = "a", version = "1", resolution-markers = ["python_version<'3.9'"] },
		{ name = "a", version = "2", resolution-markers = ["python_version>='3.9'"] },
		{ name = "b", version = "1.10" }, { name = "b", version = "1.9" },
		{ name = "own", version = "1", source = { editable = "." } }]`})
	plantest.WantEqual(t, plantest.Input(plan, stack.OwnDir+"/constraints-0.txt"), "a==1 ; (python_version<'3.9')\na==2 ; (python_version>='3.9')\nb>=1.9,<=1.10\n")
}

func TestComputedRequirementsAreNoted(t *testing.T) {
	plantest.WantIn(t, fmt.Sprint(plantest.Plan(t, plantest.Files{"setup.py": "setup(install_requires=[l for l in open('r')])"}).Notes), "setup.py computes")
}

func TestUndeclaredPytest(t *testing.T) {
	for _, c := range []struct {
		tree  plantest.Files
		added bool
	}{
		{plantest.Files{"setup.cfg": "[tool:pytest]\n"}, true},
		{plantest.Files{"tox.ini": "[pytest]\n"}, true},
		{plantest.Files{"test/conftest.py": ""}, true},
		{plantest.Files{"tests/unit/test_a.py": "import pytest\n"}, true},
		{plantest.Files{"a_test.py": "import a\n\ndef test_a():\n    assert a\n"}, true},
		{plantest.Files{"tests/test_a.py": "class A(unittest.TestCase):\n    def test_a(self): pass\n"}, false},
		{plantest.Files{"vendor/b/test_b.py": "import pytest\n"}, false},
		{plantest.Files{"test_a.py": "import pytest\n", "requirements.txt": "pytest<8"}, false},
	} {
		plan := plantest.Plan(t, plantest.Files{"requirements.txt": "a"}.With(c.tree))
		if added := strings.Contains(plantest.Steps(plan.Install), "undeclared_pytest"); added != c.added {
			t.Errorf("%v: added is %v", c.tree, added)
		}
	}
}
