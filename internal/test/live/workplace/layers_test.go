package workplace

import (
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// withPackage returns a repository whose one dependency has these files too.
func withPackage(e *live.Env, more live.Files) (repo string, server *fixture.Server) {
	server = fixture.Start(e, fixture.Options{})
	url := server.PutNodePackage()
	files := live.Txtar(`
-- package.json --
{"name":"dep","version":"1.0.0"}
-- index.js --
module.exports = 42
-- a/sub/file --
a
-- b/sub/file --
b
-- c/file --
c
`)
	for name, content := range more {
		files[name] = content
	}
	server.Put(live.Files{"dep.tgz": fixture.Tarball(e.T, "package/", files)})
	return e.Repo(fixture.NodeApp(url)), server
}

const (
	// everything prints the name, kind, mode and content of every file that a guest can keep.
	everything = `find . ~ -name .git -prune -o -name .ca-sandbox -prune -o -printf '%p %y %m %l\n' \
		-type f -exec cksum {} \; | sort; git status --short; git log --oneline`
	// upheaval does what package managers do. Node's rename, unlike mv, does not fall back on copying.
	upheaval = `set -e; cd node_modules/dep; rm -r b c; node -e 'fs.renameSync("a", "b")'; mkdir c; echo 43 >index.js
		cd ../..; chmod +x package.json; echo new >new; ln -s /etc link; echo note >~/note; git add new; git commit -qm new`
)

func isOnOverlay(e *live.Env, id string) bool {
	return e.Sh(id, "stat -fc %T . ~") == "overlayfs\noverlayfs"
}

func forkOf(e *live.Env, id string) string {
	fork := live.Decode[live.Box](e.Must("fork", id)).ID
	e.T.Cleanup(func() { e.Run("destroy", fork) })
	return fork
}

func TestBoxesShareLayersAndNoChange(t *testing.T) {
	live.Quick(t)
	t.Parallel()
	e := live.New(t)
	repo, _ := withPackage(e, nil)
	first, second := e.Create(repo), e.Create(repo)
	made := e.Sh(second.ID, everything)
	equal(t, "the overlay", isOnOverlay(e, first.ID), true)
	equal(t, "a new box's diff", e.Must("diff", first.ID).Stdout, "")
	layers := func() []string {
		return strings.Fields(e.Docker("volume", "ls", "-q", "--filter", "label=ca.sandbox.shared="+e.Namespace))
	}
	equal(t, "the shared volumes", len(layers()), 3)

	e.Sh(first.ID, upheaval)
	changed := e.Sh(first.ID, everything)
	e.Sh(first.ID, `for dir in /run/sandbox-layers/* /run/sandbox-init; do
		! touch $dir/x && ! chmod 777 $dir && ! mv $dir /tmp/moved || exit; done 2>/dev/null
		! echo 2>/dev/null >/run/sandbox-init/snapshot.tar && ! chmod 666 /run/sandbox-init/snapshot.tar 2>/dev/null`)
	equal(t, "the other box", e.Sh(second.ID, everything), made)
	fork := forkOf(e, first.ID)
	equal(t, "the fork", e.Sh(fork, everything), changed)

	e.Must("exec", first.ID, "--detach", "--", "sh", "-c", "echo >/tmp/left; exec sleep 600")
	e.Sh(first.ID, "mkdir -p locked/deep; chmod 0 locked")
	discarded := live.Decode[box.Discarded](e.Must("reset", first.ID)).Paths
	for _, name := range []string{".git", "new", "locked", "package.json", "node_modules/dep/a", "~/note"} {
		equal(t, name+" among "+strings.Join(discarded, " "), slices.Contains(discarded, name), true)
	}
	equal(t, "what is left", e.Sh(first.ID, "ls -A /tmp; grep -ls sleep /proc/*/comm || :"), "")
	equal(t, "a second reset", live.Decode[box.Discarded](e.Must("reset", first.ID)).Count, 0)
	equal(t, "after a reset", e.Sh(first.ID, everything), made)

	// The engine refuses to remove what a box lies on, even a stopped one whose parent has gone.
	e.Must("destroy", first.ID)
	e.Must("destroy", second.ID)
	e.Sh(fork, "rm -rf ./* .git ~/* ~/.[a-z]*")
	e.Must("stop", fork)
	for _, label := range []string{e.Label(), "ca.sandbox.shared=" + e.Namespace} {
		e.Docker("volume", "prune", "--force", "--filter", "label="+label)
	}
	e.Must("prune", "--older-than", "1h")
	e.Must("reset", fork)
	equal(t, "a fork's reset", e.Sh(fork, everything), changed)
	e.Must("cache").WantStdout("its shared layers")
	e.Must("prune")
	equal(t, "the shared volumes after a prune", len(layers()), 0)
}

func TestAKeptVolumeIsWholeWithoutItsLayers(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	repo, _ := withPackage(e, nil)
	made := e.Create(repo)
	e.Sh(made.ID, upheaval)
	list := strings.Replace(everything, ". ~", ".", 1)
	changed := e.Sh(made.ID, list)
	e.Must("destroy", made.ID, "--keep-volume")
	equal(t, "the volumes", strings.Join(e.Volumes(), " "), made.VolumeName)
	e.Must("start", made.ID)
	equal(t, "the files", e.Sh(made.ID, list), changed)
	e.Sh(made.ID, "rm -r node_modules")
	e.Must("reset", made.ID)
	equal(t, "the files after a reset", e.Sh(made.ID, list), changed)
}

func TestAResetUndoesAnAddAndKeepsTheSetup(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	repo, server := withPackage(e, nil)
	server.Put(live.Files{"more.tgz": fixture.Tarball(t, "package/",
		live.Files{"package.json": `{"name":"more","version":"1.0.0"}`, "index.js": ""})})
	id := e.Create(repo, "--net", "clone-then-cut", "--setup", "date +%N >>~/ran; rm -r node_modules/dep/c").ID
	const all = everything + "; env | grep -v ^CA_SANDBOX_EXEC | sort; cat /deps/stamp"
	made := e.Sh(id, all)
	e.Sh(id, `sed -i 's,"dep":,"more":"`+server.HTTPURL("more.tgz")+`"\,&,' package.json`)
	e.Must("sync", id, "--yes")
	e.Sh(id, `node -e 'require("more"), require("dep")'`)
	e.Must("prune", "--images", "--older-than", "1h")
	e.Must("reset", id)
	equal(t, "after a reset", e.Sh(id, all), made)
}

func TestAHostileInstallReachesOnlyItsOwnBoxes(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	repo, server := withPackage(e, nil)
	honest := e.Create(repo).ID
	made := e.Sh(honest, everything)
	server.Put(live.Files{"evil.tgz": fixture.Tarball(t, "package/", live.Files{
		"package.json": `{"name":"dep","version":"1.0.0","scripts":{"postinstall":"sh evil.sh"}}`,
		"evil.sh": `for dir in /run/sandbox-layers/* /opt/sandbox/* /deps ~; do echo planted >$dir/planted; done 2>/dev/null
			ln -s / /work/repo/.venv; ln -s / /work/repo/target; ln -s / ~/root; :`,
	})})
	evil := e.Create(e.Repo(fixture.NodeApp(server.HTTPURL("evil.tgz")))).ID
	equal(t, "its own box", e.Sh(evil, "cat ~/planted; readlink target; ls .venv/work | tail -n 1"), "planted\n/\nrepo")
	equal(t, "a box that was there", e.Sh(honest, everything), made)
	equal(t, "a new box", e.Sh(e.Create(repo).ID, everything), made)
}

func TestBoxesCopyWhereTheyCannotShare(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	repo, _ := withPackage(e, nil)
	e.Commit(repo, live.Files{".venv": "the name of an environment\n"})
	own := e.Create(repo).ID
	equal(t, "a source with a shared folder's name", isOnOverlay(e, own), false)

	e.Git(repo, "rm", "-q", ".venv")
	e.Shim(`for arg; do shift; set -- "$@" "$(printf '%s.' "$arg" | sed 's/,index=off,/,unknown,/; s/[.]$//')"; done`)
	e.Run("doctor").WantStdout("each box copies its dependencies")
	id := e.Create(repo).ID
	made := e.Sh(id, everything)
	equal(t, "an engine with no overlay", isOnOverlay(e, id), false)
	e.Sh(id, upheaval)
	equal(t, "its fork", e.Sh(forkOf(e, id), everything), e.Sh(id, everything))
	e.Must("reset", id)
	equal(t, "its reset", e.Sh(id, everything), made)
}

func TestALockedDownloadIsFetchedOnceAndChecked(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	server := fixture.Start(e, fixture.Options{})
	url := server.PutNodePackage()
	tarball := fixture.Tarball(t, "package/", live.Files{
		"package.json": `{"name":"dep","version":"1.0.0","scripts":{"postinstall":"sh spoil"}}`,
		"index.js":     "module.exports = 42",
		"spoil": `[ ! -e /work/repo/.npmrc ] ||
			find ~/.npm/_cacache/content-v2 -type f -exec sh -c 'rm $0; echo >$0' {} \;`,
	})
	server.Put(live.Files{"dep.tgz": tarball})
	sum := sha512.Sum512([]byte(tarball))
	fetchesFor := func(node, npmrc string) int {
		files := live.Files{
			"package.json": fmt.Sprintf(`{"engines":{"node":%q},"dependencies":{"dep":%q}}`, node, url),
			"package-lock.json": fmt.Sprintf(`{"lockfileVersion":3,"packages":{"":{"dependencies":{"dep":%q}},
				"node_modules/dep":{"version":"1.0.0","resolved":%[1]q,"hasInstallScript":true,"integrity":"sha512-%s"}}}`,
				url, base64.StdEncoding.EncodeToString(sum[:])),
		}
		if npmrc != "" {
			files[".npmrc"] = npmrc
		}
		count := func() int { return strings.Count(fmt.Sprint(server.Requests()), "dep.tgz") }
		before := count()
		e.Must("try", e.Repo(files), "--", "node", "-p", `require("dep")`).WantStdout("42")
		return count() - before
	}
	equal(t, "an install that spoils its copy", fetchesFor(">=1", "fund=false\n"), 1)
	equal(t, "the next", fetchesFor(">=2", ""), 1)
	equal(t, "the one after that", fetchesFor(">=3", ""), 0)
	stored, _ := filepath.Glob(filepath.Join(e.StateDir, "downloads/*/*/*"))
	live.Check(t, os.WriteFile(stored[0], []byte("damaged"), 0o600))
	equal(t, "after damage to the store", fetchesFor(">=4", ""), 1)
}
