//go:build linux

package stacks

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestPlainManifestsAndTox(t *testing.T) {
	x := newIndex(t, realUv, realSetuptools, realTox)
	box := x.Create(x.repo(`
-- requirements.txt --
-r requirements/base.txt
-e .[test]
-- requirements/base.txt --
-c ../constraints.txt
outer  # a comment
-- requirements-dev.txt --
absent==1.0
added
-- constraints.txt --
inner<2
-- pyproject.toml --
[project]
name = "my-app"
version = "3.1"
dependencies = ["inner"]
optional-dependencies = { test = ["checker"], gpu = ["absent-too"] }
scripts.my-app = "my_app:main"
-- tox.ini --
[testenv]
deps =
    pytest
    py27: absent
extras = test
setenv = GREETING = hello
commands = pytest --junitxml={envtmpdir}/a.xml {posargs:tests}
-- src/my_app/__init__.py --
import inner
def main(): print("app one", inner.V)
-- tests/test_app.py --
import os, checker, my_app
def test_env(): assert os.environ["GREETING"] == "hello"
`))
	x.wantClean(box)
	x.wantNote(box, "extras were not selected: gpu")
	x.wantNote(box, "absent==1.0 could not be installed")
	x.want(box,
		`added; cd /; my-app; /deps/python/bin/python -c 'import importlib.metadata as m; print(m.version("my-app"))'`,
		"added 1.0", "app one 1.0", "3.1")
	x.want(box, "sed -i s/one/edited/ src/my_app/__init__.py; pip install -e '.[test]'; my-app", "app edited")
	x.Must("test", box.ID).WantStdout("1 passed")
	x.want(box, "tox -e py", "1 passed")
	x.wantOffline(box, "pip install absent")
	x.wantOffline(box, "uv pip install absent")
}

func TestCompiledBackends(t *testing.T) {
	x := newIndex(t, realUv, realSetuptools, realCompilers)
	x.Need("cc", "cargo")
	const module = `#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "NAME", "from C"};
PyMODINIT_FUNC PyInit_NAME(void) { return PyModule_Create(&module); }
`
	dir := x.repo(`
-- requirements-dev.txt --
-e ./mesoned
-e ./rusty
-- README.md --
-- setup.py --
from setuptools import setup, Extension
setup(name="plain", ext_modules=[Extension("plain", ["plain.c"])], py_modules=[],
      long_description=open("README.md").read(), install_requires=["INNER<2".lower()])
-- mesoned/pyproject.toml --
project = { name = "mesoned", version = "1" }
build-system = { requires = ["meson-python"], build-backend = "mesonpy" }
-- mesoned/meson.build --
project('mesoned', 'c')
import('python').find_installation(pure: false).extension_module('mesoned', 'mesoned.c', install: true)
-- rusty/pyproject.toml --
project = { name = "rusty", version = "1" }
build-system = { requires = ["maturin"], build-backend = "maturin" }
tool.maturin.bindings = "bin"
-- rusty/Cargo.toml --
package = { name = "rusty", version = "1.0.0", edition = "2021" }
-- rusty/src/main.rs --
fn main() { println!("from Rust") }
`, live.Files{
		"plain.c":           strings.ReplaceAll(module, "NAME", "plain"),
		"mesoned/mesoned.c": strings.ReplaceAll(module, "NAME", "mesoned"),
	})
	box := x.Create(dir)
	x.want(box,
		`inner; rusty; sed -i 's/from C/rebuilt/' mesoned/mesoned.c; cd /; python -c 'import plain, mesoned; `+
			`print(plain.__doc__, mesoned.__doc__)'`, "inner 1.0", "from Rust", "from C rebuilt")
}

func TestPythonRefusals(t *testing.T) {
	x := newIndex(t, realUv)
	wrongHash := strings.Replace(uvLock, "${inner-1.0}", "${inner-2.0}", 1)
	for _, c := range []struct {
		files live.Files
		want  string
	}{
		{live.Files{"requirements-dev.txt": "inner==1.0 --hash=sha256:${inner-2.0}\n"}, "Hash mismatch"},
		// Locking again must not make a wrong hash right.
		{live.Files{"pyproject.toml": strings.Replace(pep621, `"outer"`, `"outer", "added"`, 1), "uv.lock": wrongHash},
			"Hash mismatch"},
		// The lockfile's own index fails, and the mirror has the same names.
		{live.Files{
			"pyproject.toml": pep621 + "[[tool.uv.index]]\nurl = '${server}/broken/simple'",
			"uv.lock":        strings.ReplaceAll(uvLock, "https://public.test", "${server}/broken"),
		}, "502"},
		// The index has a newer version, and the pinned one is missing.
		{live.Files{
			"pyproject.toml": pep621, "uv.lock": strings.NewReplacer(`"inner"`+"\nversion = \"1.0",
				`"inner"`+"\nversion = \"0.9", "inner-1.0-py3", "inner-0.9-py3").Replace(uvLock),
		}, "inner==0.9"},
	} {
		x.Run("create", x.repo("", c.files)).Want(1).WantStderr(c.want)
	}
}

// The index here has no uv, and the Python, where the machine has one, is too old for it.
func TestPipStandsInForUv(t *testing.T) {
	x := newIndex(t)
	files := live.Files{}
	home, _ := os.UserHomeDir()
	if old, _ := filepath.Glob(filepath.Join(home, ".pyenv/versions/3.6.*")); len(old) > 0 {
		x.Setenv("PYENV_ROOT", filepath.Join(home, ".pyenv"))
		files[".python-version"] = "3.6"
	}
	box := x.Create(x.repo(`
-- requirements.txt --
outer==1.0 --hash=sha256:${outer-1.0}
inner==1.0 --hash=sha256:${inner-1.0}
-- app.py --
import inner
`, files))
	x.want(box, "cd /; python -c 'import app; app.inner.main()'; python -V", "inner 1.0",
		"Python "+files[".python-version"])
}

func TestInstallInABoxThatReachesTheIndex(t *testing.T) {
	x := newIndex(t)
	x.prefix = ""
	x.putRealWheels(realUv)
	for _, name := range []string{"outer", "added", "checker"} {
		x.publish("simple", name, "1.0")
	}
	x.Setenv("PIP_INDEX_URL", x.server.URL("simple/"))
	x.Unsetenv("PIP_TRUSTED_HOST")
	box := x.Create(x.repo("", live.Files{"pyproject.toml": pep621 + "[tool.uv]"}),
		"--net", "allowlist", "--allow", x.server.Host, "--allow", x.server.IP, "--experimental", "--ca-file",
		x.server.CAFile)
	x.want(box, "uv add added; pip install checker; added; checker", "added 1.0", "checker 1.0")
}
