package conformance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fakeremote"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// needsAnInstall has one pinned dependency, and a build that its test reads.
var needsAnInstall = live.Files{
	"package.json": `{"name":"app","version":"1.0.0","dependencies":{"ms":"2.1.3"},
		"scripts":{"prepare":"node build.js","test":"node --test a.test.js"}}`,
	".gitignore": "built\n",
	"time":       "1s",
	"build.js":   `fs = require("fs"); fs.writeFileSync("built", "" + require("ms")(fs.readFileSync("time", "utf8")))`,
	"a.test.js": `require("node:test")("built", () =>
		require("assert").equal(require("fs").readFileSync("built", "utf8"), require("ms")("1s")))`,
}

var openInstall = []string{"--install-net", "open"}

func testInstall(t *testing.T, g target, e *live.Env) box {
	e.Need("node", "npm")
	folder := e.Folder(needsAnInstall)
	e.Setenv("CA_SANDBOX_INSTALL_NET", "open") // which is most likely meant for Docker
	unasked := e.Create(append([]string{folder, "--provider", g.provider}, g.flags...)...)
	want(t, "a note names the flag", strings.Contains(strings.Join(unasked.Notes, " "), "--install-net open"), true)
	e.Run("test", unasked.ID).Want(1)
	e.Sh(unasked.ID, "test ! -e node_modules; test ! -e built")

	b := g.create(t, e, folder, openInstall...)
	b.Must("test", b.id).WantStdout("1 passed")
	want(t, "the first diff", b.Must("diff", b.id).Stdout, "")
	b.sh("printf 2s >time")
	b.Run("test", b.id).Want(1).WantStdout("1 failed")
	b.sh("printf 1s >time")
	b.Must("test", b.id).WantStdout("1 passed")
	b.sh("sed -i s/2.1.3/2.1.2/ package.json")
	b.Run("test", b.id).Want(1).WantStderr("have changed since the install", "create")
	return b
}

func TestInstallUnderBubblewrap(t *testing.T) {
	t.Parallel()
	g := targetNamed("local")
	b := testInstall(t, g, g.env(t))
	b.sh("! touch /deps/new; test ! -e /deps/repo/build.js")
}

func TestInstallUnconfined(t *testing.T) {
	t.Parallel()
	g := targetNamed("local-unconfined")
	testInstall(t, g, g.env(t))
}

func TestInstallOnTFY(t *testing.T) {
	e, fake := newTFY(t)
	g := targetNamed("tfy-fake")
	create := append([]string{"create", e.Folder(needsAnInstall), "--provider", "tfy", "--unconfined"}, openInstall...)
	e.Run(create...).Want(1).WantStderr("dependencies cannot be installed in", "home 0")
	fake.UsePlainPaths()
	testInstall(t, g, e)
}

func TestInstallOnDaytonaComesBeforeTheCutAndTheSource(t *testing.T) {
	e, fake := newDaytona(t)
	fake.UsePlainPaths()
	b := testInstall(t, targetNamed("daytona-fake"), e)
	want(t, "the network", b.sh("curl -so /dev/null "+fake.URL+" || echo cut"), "cut")
	online := strings.Join(fake.Sandboxes()[1].RanOnline, "\n")
	want(t, "the install ran online", strings.Contains(online, "tar -xof"), true)
	want(t, "the source arrived online", strings.Contains(online, "tar -xzof"), false)

	fake.SetQuirks(fakeremote.Quirks{RestrictedTier: true})
	createOnDaytona(e, openInstall...).Run().Want(1).WantStderr("cutting the network", "--install-net open")
	want(t, "states", states(fake), "started started destroyed")
}

func TestEachProjectOfARelocatedBoxHasItsOwnInstall(t *testing.T) {
	t.Parallel()
	g := targetNamed("local-unconfined")
	e := g.env(t)
	e.Need("python3", "node", "npm")
	e.UseRegistries()
	const test = "import sys, unittest\nclass T(unittest.TestCase):\n def test(self): self.assertIn('%s/.venv', " +
		"sys.prefix)\n"
	b := g.create(t, e, e.Folder(live.Files{
		"requirements.txt": "six==1.16.0\n", "test_top.py": fmt.Sprintf(test, "repo"),
		"api/requirements.txt": "six==1.17.0\n", "api/test_api.py": fmt.Sprintf(test, "api"),
		"web/package.json": `{"scripts":{"test":"node --test"},"dependencies":{"ms":"999.0.0"}}`,
		"web/a.test.js":    `require("node:test")("a", () => {})`,
	}), openInstall...)
	b.Run("test", b.id, "--json").Want(1).WantStdout(`"passed":2,"failed":0`, `"path":"web"`, `"ours":true`)
}
