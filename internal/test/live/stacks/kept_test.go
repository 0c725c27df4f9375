//go:build linux

package stacks

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestAKeptBoxBuildsAgain(t *testing.T) {
	r := newRegistry(t, "node", "npm")
	box := r.Create(r.Repo(live.Txtar(`
-- .gitignore --
dist
*.log
-- package.json --
{"workspaces": ["lib"],
 "scripts": {"test": "date >>test.log; node -e 'require(\"assert\").equal(require(\"lib\"), 1)'"}}
-- lib/package.json --
{"name": "lib", "main": "dist/index.js", "scripts": {"prepare": "sh build.sh"}}
-- lib/build.sh --
set -e
echo built >>~/builds
mkdir -p config && echo 1 >config/version.js
[ -e own.log ] || echo new >own.log
node --check src/index.js
mkdir -p dist && cp src/* dist
-- lib/src/index.js --
module.exports = require('./one')
-- lib/src/one.js --
module.exports = 1
`)))
	test := func(edit string, code int, builds string) live.Result {
		t.Helper()
		r.Sh(box.ID, edit)
		result := r.Run("test", box.ID).Want(code)
		if got := r.Sh(box.ID, "wc -l <~/builds"); got != builds {
			t.Fatalf("after %q it has been built %s times, want %s", edit, got, builds)
		}
		return result
	}
	test(":", 0, "1")
	test("sed -i s/1/2/ lib/src/one.js", 1, "2").WantStdout("failed")
	test("git checkout -q lib; echo mine >lib/config/settings.js", 0, "3")
	test(":", 0, "3")
	r.Must("diff", box.ID, "--stat").WantStdout("lib/config/settings.js", " 1 file")
	test("rm lib/src/one.js", 1, "4").WantStdout("failed")
	test("git checkout -q lib", 0, "5")
	test("echo '(' >lib/src/index.js", 1, "6").WantStdout("failed").WantStderr("npm run prepare failed")

	// An output that has been edited stays, and a failed build cannot pass on it.
	test("git checkout -q lib; echo mine >lib/own.log", 0, "7")
	test("touch lib/dist/*; echo '(' >lib/src/index.js", 1, "8").WantStderr("the build failed", "lib/dist/index.js")
	r.want(box, "cat lib/own.log lib/config/settings.js", "mine\nmine")
}

func TestAKeptBoxRunsTheBuildScriptThatANewOneWould(t *testing.T) {
	r := newRegistry(t, "node", "npm")
	box := r.Create(r.Repo(live.Files{
		".gitignore":   "dist\n",
		"package.json": `{"main":"dist/a.js","scripts":{"build":"mkdir -p dist && cp a.js dist","test":"node test.js"}}`,
		"a.js":         "module.exports = 1", "test.js": "require('assert').equal(require('./dist/a.js'), 1)",
	}))
	r.Must("test", box.ID)
	r.Sh(box.ID, "sed -i s/1/2/ a.js")
	r.Run("test", box.ID).Want(1).WantStdout("failed")
}

func TestAKeptBoxWantsASyncForAChangedDependency(t *testing.T) {
	r := newRegistry(t, "node", "npm")
	r.putWord("word", "1.0.0")
	r.putWord("word", "2.0.0")
	box := r.Create(r.Repo(live.Files{
		"package.json": `{"version":"0.1.0","dependencies":{"word":"1.0.0"},` +
			`"scripts":{"test":"node -p 'require(\"word\")' | grep 1.0"}}`,
	}))
	r.Sh(box.ID, "sed -i 's/0.1.0/0.2.0/; s/grep/grep -F/' package.json")
	r.Must("test", box.ID)
	r.Sh(box.ID, "sed -i s/1.0.0/2.0.0/ package.json")
	r.Run("test", box.ID, "--json").Want(1).WantStdout(`"status":"error"`, "package.json", "sandbox sync")
	r.Must("sync", box.ID, "--yes")
	r.Run("test", box.ID, "--json").Want(1).WantStdout(`"status":"failed"`)
	r.Sh(box.ID, `mkdir new; echo '{"dependencies":{"word":"1"}}' >new/package.json`)
	r.Run("test", box.ID).Want(1).WantStderr("new/package.json", "sandbox sync")
}

func TestPutFilesAreNewerThanWhatWasBuilt(t *testing.T) {
	r := newRegistry(t, "make", "cc")
	box := r.Create(r.Repo(live.Files{
		"Makefile": "test: check\n\t./check\ncheck: src/a.c\n\tcc -o check src/a.c\n",
		"src/a.c":  "int main(void) { return 0; }\n",
	}))
	r.Must("test", box.ID)
	dir := r.Folder(live.Files{"a.c": "int main(void) { return 1; }\n", "older": "", "same": ""})
	old := time.Now().Add(-time.Hour)
	for name, at := range map[string]time.Time{"a.c": old, "same": old, "older": old.Add(-time.Millisecond)} {
		live.Check(t, os.Chtimes(filepath.Join(dir, name), at, at))
	}
	r.Must("put", box.ID, dir+"/.", "src")
	r.want(box,
		`cd src; echo "<$(find . -type f -newer older | sort | xargs)|$(find . -type f -newer same -o -type f -newer a.c)>"`,
		"<./a.c ./same|>")
	r.Run("test", box.ID).Want(1).WantStdout("failed")
}

func TestPutOfAFolderLosesNothing(t *testing.T) {
	r := newRegistry(t, "git")
	box := r.Create(r.Repo(live.Files{"a": "old", "sub": "mine", "folder/b": "mine"}))
	r.Sh(box.ID, "ln -s folder link; git commit -q --allow-empty -m 'In the box'")
	for file, complaint := range map[string]string{
		"sub/x": "sub is a file", "folder": "folder is a folder", "link/x": "link is a link",
	} {
		r.Run("put", box.ID, r.Folder(live.Files{"a": "new", file: ""})+"/.", ".").Want(1).WantStderr(complaint,
			"nothing was copied")
	}
	r.want(box, "cat a sub link/b", "oldminemine")
	r.Must("put", box.ID, r.Repo(live.Files{"a": "new"})+"/.", ".").WantStderr(`skipped ".git"`)
	r.want(box, "cat a; git log -1 --format=%s", "newIn the box")
	r.Sh(box.ID, "printf guest >sub")
	r.Run("put", box.ID, r.Folder(live.Files{"a": "newer", "sub": "mine"})+"/.", ".").WantStderr(`"sub"`)
	r.Must("put", box.ID, r.Folder(live.Files{"a": "newest"})+"/.", ".")
	r.want(box, "cat a sub", "newestguest")
}

func TestAKeptBoxBuildsAPythonPackageAgain(t *testing.T) {
	x := newIndex(t, realUv)
	box := x.Create(x.repo(`
-- pyproject.toml --
project = { name = "app", version = "1.0" }
build-system = { requires = [], build-backend = "backend", backend-path = ["."] }
-- backend.py --
import os, zipfile

def build_editable(folder, config_settings=None, metadata_directory=None):
    print("built", file=open(os.path.expanduser("~/builds"), "a"))
    name = "app-1.0-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        wheel.writestr("compiled.py", "value = %d" % int(open("value.c").read()))
        wheel.writestr("app-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: app\nVersion: 1.0\n")
        wheel.writestr("app-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("app-1.0.dist-info/RECORD",
                       "compiled.py,,\napp-1.0.dist-info/METADATA,,\napp-1.0.dist-info/RECORD,,\n")
    return name
-- value.c --
1
-- tests/__init__.py --
-- tests/test_value.py --
import unittest

class Value(unittest.TestCase):
    def test_value(self):
        import compiled
        self.assertEqual(compiled.value, 1)
`))
	x.Sh(box.ID, "echo '# more' >>tests/test_value.py")
	x.Must("test", box.ID)
	x.want(box, `echo "<$(cat ~/builds)>"`, "<built>")
	x.Sh(box.ID, "echo 22 >value.c")
	x.Run("test", box.ID).Want(1).WantStdout("failed")
	x.Sh(box.ID, "echo 1 >value.c")
	x.Must("test", box.ID)
	x.Sh(box.ID, "echo broken >value.c")
	x.Run("test", box.ID).Want(1).WantStdout("failed").WantStderr("pip install -e . failed")
}
