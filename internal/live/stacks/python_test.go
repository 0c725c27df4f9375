//go:build linux

package stacks

import (
	"path/filepath"
	"testing"

	"github.com/sandbox/sandbox/internal/testkit/live"
)

func (r *registry) putWheels() {
	r.putWheel("inner", "1.0")
	r.putWheel("inner", "2.0")
	r.putWheel("outer", "1.0", "inner")
	r.putWheel("checker", "1.0")
}

func TestPipAndOwnPackage(t *testing.T) {
	r := newRegistry(t, "python3")
	r.putWheels()
	box := r.Create(r.Repo(live.Txtar(`
-- requirements.txt --
-r requirements/base.txt
-e .[test]
-- requirements/base.txt --
-c ../constraints.txt
outer  # a comment
-- constraints.txt --
inner<2
-- pyproject.toml --
[project]
name = "my-app"
dynamic = ["version"]
optional-dependencies = { test = ["checker"], gpu = ["absent"] }
scripts.my-app = "my_app:main"
[tool.setuptools_scm]
version_file = "src/my_app/_version.py"
-- src/my_app/__init__.py --
__version__ = "3.1"
import inner, my_app._version
def main(): print("app one", inner.V)
`)))
	r.wantClean(box)
	r.wantNote(box, "extras are not installed: gpu")
	r.want(box, `my-app; checker; cd /; env -u PYTHONPATH python -c 'import my_app, importlib.metadata as m; print(m.version("my-app"))'`, "app one 1.0", "checker 1.0", "3.1")
	r.want(box, "sed -i s/one/two/ src/my_app/__init__.py; my-app", "app two")
}

func TestPoetry(t *testing.T) {
	r := newRegistry(t, "python3", "poetry")
	r.putWheels()
	box := r.Create(r.Repo(live.Txtar(`
-- pyproject.toml --
[tool.poetry]
name = "app"
version = "1.0"
description = ""
authors = []
[tool.poetry.dependencies]
python = "^3.9"
outer = "^1.0"
[tool.poetry.group.test.dependencies]
checker = { version = "*", python = ">=3.9" }
-- poetry.lock --
[[package]]
name = "inner"
version = "1.0"
-- app/__init__.py --
import inner
`)))
	r.wantClean(box)
	r.want(box, "poetry run checker; poetry run python -c 'import app; app.inner.main()'", "checker 1.0", "inner 1.0")
}

func TestPipenvWithStaleLock(t *testing.T) {
	r := newRegistry(t, "python3", "pipenv")
	r.putWheels()
	box := r.Create(r.Repo(live.Files{
		"Pipfile":      "[packages]\ninner = \">=2\"\n[dev-packages]\nchecker = \"*\"\n",
		"Pipfile.lock": `{"default":{"inner":{"version":"==1.0"}}}`,
	}))
	r.wantNote(box, "Pipfile.lock do not fit")
	r.want(box, "pipenv run checker; pipenv run inner", "checker 1.0", "inner 2.0")
}

// The wheel named uv is a stand-in: this checks its delivery and the reading of uv's files.
func TestUvWorkspace(t *testing.T) {
	r := newRegistry(t, "python3")
	r.Hide("uv")
	r.putWheels()
	r.putWheel("uv", "0.9")
	box := r.Create(r.Repo(live.Txtar(`
-- pyproject.toml --
[project]
name = "app"
version = "1"
dependencies = ["lib"]
[dependency-groups]
dev = [{ include-group = "checks" }]
checks = ["checker"]
[tool.uv]
workspace.members = ["packages/*"]
sources.lib = { workspace = true }
-- uv.lock --
[[package]]
name = "inner"
version = "1.0"
source = { registry = "https://index.test/simple" }
-- packages/lib/pyproject.toml --
[project]
name = "lib"
version = "1"
dependencies = ["outer"]
-- packages/lib/src/lib/__init__.py --
import inner
`)))
	r.want(box, "uv; checker; python -c 'import lib; lib.inner.main()'", "uv 0.9", "checker 1.0", "inner 1.0")
}

func TestOwnExtension(t *testing.T) {
	r := newRegistry(t, "python3", "cc")
	wheels, _ := filepath.Glob("/usr/share/python-wheels/setuptools-*.whl")
	if len(wheels) == 0 {
		live.Skip(t, "Debian's python3-setuptools-whl is not installed")
	}
	r.server.Put(live.Files{"simple/setuptools/" + filepath.Base(wheels[0]): live.ReadFile(t, wheels[0])})
	box := r.Create(r.Repo(live.Txtar(`
-- setup.py --
from setuptools import setup, Extension
setup(name="fast", ext_modules=[Extension("fast", ["fast.c"])])
-- fast.c --
#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", "from C"};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }
`)))
	r.want(box, "cd /; python -c 'import fast; print(fast.__doc__)'", "from C")
}
