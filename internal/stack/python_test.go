package stack

import (
	"fmt"
	"strings"
	"testing"
)

func TestPythonRequirements(t *testing.T) {
	for want, tree := range map[string]files{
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
		wantEqual(t, input(mustPlan(t, tree), ownDir+"/requirements-0.txt"), want)
	}
}

func TestRequirementsFiles(t *testing.T) {
	plan := mustPlan(t, files{
		"requirements.txt":      "a==1 \\\n  --hash=sha256:00 # why\n-e ./lib\n./wheels/w-1-py3-none-any.whl\ngit+https://git.test/g#egg=g\n",
		"requirements-dev.txt":  "--requirement=requirements.txt\n-c pins/all.txt\n",
		"requirements-docs.txt": "d", "requirements-prod.txt": "p", "tests/requirements.txt": "t", "pins/all.txt": "a<2",
		"lib/setup.py": "setup(install_requires=['b'])", "wheels/w-1-py3-none-any.whl": "PK",
	})
	wantEqual(t, inputs(plan), "pins/all.txt requirements-dev.txt requirements.txt tests/requirements.txt wheels/w-1-py3-none-any.whl")
	wantEqual(t, input(plan, "requirements.txt"), "a==1    --hash=sha256:00\nfile:///work/repo/wheels/w-1-py3-none-any.whl\ngit+https://git.test/g#egg=g\n")
	wantIn(t, describe(plan.Install), "/work/repo/lib\npip_install -r /work/repo/requirements-dev.txt\npip_install -r /work/repo/tests/requirements.txt\n")
	wantEqual(t, fmt.Sprint(plan.Notes), "[these requirements files are not installed: requirements-prod.txt]")
}

func TestLockWithSeveralVersions(t *testing.T) {
	plan := mustPlan(t, files{"pyproject.toml": "project.dependencies=['a']", "uv.lock": `package = [
		{ name = "a", version = "1", resolution-markers = ["python_version<'3.9'"] },
		{ name = "a", version = "2", resolution-markers = ["python_version>='3.9'"] },
		{ name = "b", version = "1.10" }, { name = "b", version = "1.9" },
		{ name = "own", version = "1", source = { editable = "." } }]`})
	wantEqual(t, input(plan, ownDir+"/constraints-0.txt"), "a==1 ; (python_version<'3.9')\na==2 ; (python_version>='3.9')\nb>=1.9,<=1.10\n")
}

func TestComputedRequirementsAreNoted(t *testing.T) {
	wantIn(t, fmt.Sprint(mustPlan(t, files{"setup.py": "setup(install_requires=[l for l in open('r')])"}).Notes), "setup.py computes")
}

func TestUndeclaredPytest(t *testing.T) {
	for _, c := range []struct {
		tree  files
		added bool
	}{
		{files{"setup.cfg": "[tool:pytest]\n"}, true},
		{files{"tox.ini": "[pytest]\n"}, true},
		{files{"test/conftest.py": ""}, true},
		{files{"tests/unit/test_a.py": "import pytest\n"}, true},
		{files{"a_test.py": "import a\n\ndef test_a():\n    assert a\n"}, true},
		{files{"tests/test_a.py": "class A(unittest.TestCase):\n    def test_a(self): pass\n"}, false},
		{files{"vendor/b/test_b.py": "import pytest\n"}, false},
		{files{"test_a.py": "import pytest\n", "requirements.txt": "pytest<8"}, false},
	} {
		plan := mustPlan(t, files{"requirements.txt": "a"}.with(c.tree))
		if added := strings.Contains(describe(plan.Install), "undeclared_pytest"); added != c.added {
			t.Errorf("%v: added is %v", c.tree, added)
		}
	}
}
