//go:build linux

package stacks

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

const pep621 = `[project]
name = "app"
version = "1"
requires-python = ">=3.9"
dependencies = ["outer"]
`

// Each lockfile pins inner 1.0, where the index has 2.0 as well.
const (
	uvLock = `version = 1
requires-python = ">=3.9"

[[package]]
name = "app"
version = "1"
source = { virtual = "." }
dependencies = [{ name = "outer" }]

[package.metadata]
requires-dist = [{ name = "outer" }]

[[package]]
name = "inner"
version = "1.0"
source = { registry = "https://public.test/simple" }
wheels = [{ url = "https://public.test/inner-1.0-py3-none-any.whl", hash = "sha256:${inner-1.0}" }]

[[package]]
name = "outer"
version = "1.0"
source = { registry = "https://public.test/simple" }
dependencies = [{ name = "inner" }]
wheels = [{ url = "https://public.test/outer-1.0-py3-none-any.whl", hash = "sha256:${outer-1.0}" }]
`
	poetryLock = `[[package]]
name = "inner"
version = "1.0"
optional = false
python-versions = "*"
files = [{file = "inner-1.0-py3-none-any.whl", hash = "sha256:${inner-1.0}"}]

[[package]]
name = "outer"
version = "1.0"
optional = false
python-versions = "*"
files = [{file = "outer-1.0-py3-none-any.whl", hash = "sha256:${outer-1.0}"}]
dependencies = {inner = "*"}

[metadata]
lock-version = "2.0"
python-versions = ">=3.9"
content-hash = "e3c68189eb2a8fe4687f8b816a7f9913ec7714eb926ecf9c51b70c900c3faaea"
`
	pdmLock = `[metadata]
groups = ["default"]
strategy = []
lock_version = "4.5.0"
content_hash = "sha256:fa0a8dd69ef6345861bc630b69a74d665c3523880f8acf1285811de8c7cf9c38"
targets = [{requires_python = ">=3.9"}]

[[package]]
name = "inner"
version = "1.0"
files = [{file = "inner-1.0-py3-none-any.whl", hash = "sha256:${inner-1.0}"}]

[[package]]
name = "outer"
version = "1.0"
dependencies = ["inner"]
files = [{file = "outer-1.0-py3-none-any.whl", hash = "sha256:${outer-1.0}"}]
`
	pipenvLock = `{
"_meta": {"hash": {"sha256": "57e0af5f7fa53044aa69da7768c2a0411eaa908eaee7ecaeba4b7f4e8c0c4d61"},
  "pipfile-spec": 6, "requires": {}, "sources": []},
"default": {"inner": {"version": "==1.0", "hashes": ["sha256:${inner-1.0}"]},
  "outer": {"version": "==1.0", "hashes": ["sha256:${outer-1.0}"]}},
"develop": {}
}`
)

// Each manager installs four projects: one with no lockfile, one with its lockfile,
// one that has outgrown it, and one where it has a wrong hash.
func TestPythonManagers(t *testing.T) {
	withAdded := strings.Replace(pep621, `"outer"`, `"outer", "added"`, 1)
	for _, c := range []struct {
		name, real, manifest, locked, stale, lockfile, lock, root, install, add string
	}{
		{
			name: "uv", real: realHatchling, manifest: "pyproject.toml", locked: pep621, stale: withAdded, lockfile: "uv.lock",
			lock: uvLock,
			root: pep621 + `scripts.app = "app:main"
[dependency-groups]
dev = ["checker"]
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[tool.uv]`,
			install: "uv sync", add: "uv add absent",
		},
		{
			name: "poetry", real: realPoetry, manifest: "pyproject.toml", locked: pep621, stale: withAdded,
			lockfile: "poetry.lock", lock: poetryLock,
			root: `[tool.poetry]
name = "app"
version = "1"
scripts.app = "app:main"
dependencies = { python = "^3.9", outer = "^1 || ^2" }
group.test = { optional = true, dependencies.checker = "*" }
[build-system]
requires = ["poetry-core"]
build-backend = "poetry.core.masonry.api"`,
			install: "poetry install", add: "poetry add absent",
		},
		{
			name: "pdm", real: realPdm, manifest: "pyproject.toml", locked: pep621, stale: withAdded, lockfile: "pdm.lock",
			lock: pdmLock,
			root: pep621 + `scripts.app = "app:main"
[tool.pdm.dev-dependencies]
test = ["checker"]
[build-system]
requires = ["pdm-backend"]
build-backend = "pdm.backend"`,
			install: "pdm install", add: "pdm add absent",
		},
		{
			name: "pipenv", real: realPipenv + " " + realSetuptools, manifest: "Pipfile", lockfile: "Pipfile.lock",
			lock:   pipenvLock,
			locked: "[packages]\nouter = \"*\"\n", stale: "[packages]\nouter = \"*\"\nadded = \"*\"\n",
			root:    "[packages]\nouter = \"*\"\n[dev-packages]\nchecker = \"*\"\n",
			install: "pipenv install --dev", add: "pipenv install absent",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			x := newIndex(t, realUv, c.real)
			files := live.Files{
				c.manifest: c.root, "src/app/__init__.py": "import inner\ndef main(): print('app with', inner.V)\n",
				"locked/" + c.manifest: c.locked, "locked/" + c.lockfile: c.lock,
				"stale/" + c.manifest: c.stale, "stale/" + c.lockfile: c.lock,
				"wrong/" + c.manifest: c.locked, "wrong/" + c.lockfile: strings.Replace(c.lock, "${inner-1.0}", "${inner-2.0}", 1),
			}
			if c.manifest == "Pipfile" {
				files["setup.py"] = "from setuptools import setup\n" +
					"setup(name='app', entry_points={'console_scripts': ['app = app:main']})\n"
			}
			box := x.Create(x.repo("", files))
			x.wantClean(box)
			x.wantNote(box, "stale/"+c.lockfile+" does not match")
			x.wantNote(box, "in wrong failed")
			if slices.ContainsFunc(box.Notes, func(note string) bool {
				return !strings.Contains(note, "stale/") && !strings.Contains(note, "in wrong")
			}) {
				t.Errorf("more notes than expected: %q", box.Notes)
			}
			x.want(box, "test ! -e wrong/.venv/bin/inner; stale/.venv/bin/inner; stale/.venv/bin/added", "inner 1.0",
				"added 1.0")
			x.want(box, "cd locked; "+c.name+" run inner", "inner 1.0")
			x.want(box, "app; checker; "+c.install+"; "+c.name+" run app | sed s/app/again/", "app with 2.0", "checker 1.0",
				"again with 2.0")
			x.wantOffline(box, c.add)

			x.Sh(box.ID, "git checkout -q .")
			x.wantAdd(box, []string{"added", "--dir", "locked"}, "locked/"+c.manifest, "locked/"+c.lockfile)
			x.want(box, "locked/.venv/bin/added; locked/.venv/bin/inner; app", "added 1.0", "inner 1.0", "app with 2.0")
		})
	}
}

func TestUvWorkspaceWithPrivateIndex(t *testing.T) {
	x := newIndex(t, realUv, realHatchling)
	x.publish("private/simple", "both_sides", "9.0")
	x.server.Put(live.Files{"company/both-sides/both_sides-1.0-py3-none-any.whl": x.wheel("both_sides", "1.0")})
	box := x.Create(x.repo(`
-- pyproject.toml --
[project]
name = "app"
version = "1"
dependencies = ["lib", "Both.Sides"]
[dependency-groups]
test = [{ include-group = "checks" }]
checks = ["checker"]
[tool.uv]
workspace.members = ["packages/*"]
sources = { lib = { workspace = true }, both-sides = { index = "company" } }
index = [{ name = "company", url = "${server}/company", explicit = true }]
-- packages/lib/pyproject.toml --
[project]
name = "lib"
dynamic = ["version"]
dependencies = ["outer"]
[build-system]
requires = ["hatchling", "hatch-vcs"]
build-backend = "hatchling.build"
[tool.hatch]
version = { source = "vcs", raw-options.root = "../.." }
build.hooks.vcs.version-file = "src/lib/_version.py"
-- packages/lib/CHANGES.md --
## 4.5.6 (yesterday)
-- packages/lib/src/lib/__init__.py --
from ._version import version
-- packages/lib/tests/test_lib.py --
import unittest, lib
class Lib(unittest.TestCase):
    def test_version(self): self.assertEqual(lib.version, "4.5.6")
`))
	x.wantClean(box)
	x.want(box, "both_sides; checker; outer; git tag | wc -l", "both_sides 1.0", "checker 1.0", "outer 1.0\n0")
	x.Must("test", box.ID).WantStderr("Ran 1 test")
}
