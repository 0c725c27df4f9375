//go:build linux

package stacks

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func (r *registry) putWord(name, version string) {
	r.putNode(live.Files{
		"package.json": `{"name":"` + name + `","version":"` + version + `"}`,
		"index.js":     "module.exports = '" + name + " " + version + "'",
	})
}

func TestSyncShowsEditsAndAFailureChangesNothing(t *testing.T) {
	r := newRegistry(t, "node", "npm")
	r.putWord("first", "1.0.0")
	r.putWord("second", "1.0.0")
	box := r.Create(r.Repo(live.Files{
		"package.json": "{\r\n\t\"name\": \"app\",\r\n\t\"dependencies\": {\"first\": \"1\"}\r\n}\r\n",
	}), "--name", "work", "--ttl", "1h")
	const state = "cat package.json notes ~/notes; node -p 'require(`first`)'; ls -A . node_modules"
	r.Sh("work", "echo mine | tee notes ~/notes; rm node_modules/first/index.js")
	r.Must("sync", "work")
	r.want(box, state, "mine\nmine\nfirst 1.0.0")

	r.Sh("work", `sed -i 's/"first"/"carries-data-out": "1", &/' package.json`)
	before, asked := r.Sh("work", state), len(r.server.Requests())
	r.Run("sync", "work").Want(1).WantStderr(`+    "carries-data-out": "1",`, "--yes")
	r.Run("add", "work", "second").Want(1).WantStderr("carries-data-out", "--yes")
	if len(r.server.Requests()) != asked {
		t.Error("an edit that no one approved reached the network")
	}
	r.Run("sync", "work", "--yes").Want(1).WantStderr("404")

	r.Sh("work", "sed -i s/carries-data-out/second/ package.json")
	before = strings.ReplaceAll(before, "carries-data-out", "second")
	// The new container fails to start, once the old one has been stopped.
	failing := r.With(t)
	failing.Shim(`[ "$1" != start ] || [ ! -e "$dir/stopped" ] || [ -e "$dir/failed" ] || { : >"$dir/failed"; exit 1; ` +
		`}; [ "$1" != stop ] || : >"$dir/stopped"`)
	failing.Run("sync", "work", "--yes").Want(1)
	r.Shim("")
	if after := r.Sh("work", state); after != before || len(r.Containers()) != 1 {
		t.Errorf("after a failure, in %q:\n%s\nwant:\n%s", r.Containers(), after, before)
	}

	// Another edit, since the cache has the last one's image, and a hit sends nothing out.
	r.Sh("work", `sed -i 's/"first": "1"/"first": "^1"/' package.json`)
	asking := r.Command("sync", "work")
	keyboard := asking.StartOnTerminal()
	asking.AwaitOutput("[y/N]")
	_, err := keyboard.WriteString("y\n")
	live.Check(t, err)
	asking.Wait().Want(0).WantStdout(`"second": "1"`)
	r.want(box, "node -p 'require(`second`)'; cat notes ~/notes; ls /sys/class/net", "second 1.0.0\nmine\nmine\nlo")
	r.Must("list").WantStdout(box.ID, "work", "EXPIRES")

	r.putWord("third", "1.0.0")
	r.Run("add", "work", "absent").Want(1)
	r.Run("add", "work", "someone/repository").Want(2).WantStderr("not the name of a node package")
	r.Must("add", "work", "third@1.0.0", "--dev")
	want := "{\r\n\t\"name\": \"app\",\r\n\t\"dependencies\": {\"second\": \"1\", \"first\": \"^1\"},\r\n" +
		"\t\"devDependencies\": {\r\n\t\t\"third\": \"^1.0.0\"\r\n\t}\r\n}"
	if got := r.Sh("work", "cat package.json"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAddToPlainPython(t *testing.T) {
	x := newIndex(t, realUv)
	box := x.Create(x.repo("-- requirements.txt --\n# pinned\ninner==1.0\n"))
	x.wantAdd(box, []string{"added", "inner>=2"}, "requirements.txt")
	x.want(box, "added; inner; cat requirements.txt", "added 1.0\ninner 2.0\n# pinned\nadded\ninner>=2")
	x.Must("add", box.ID, "checker", "--dev")
	x.want(box, "checker; cat requirements-dev.txt", "checker 1.0\nchecker")
}

func TestSyncRemovesTheOldContainerAtASecondTry(t *testing.T) {
	r := newRegistry(t, "node", "npm")
	box := r.Create(r.Repo(live.Files{"README": ""}))
	r.Sh(box.ID, "echo {} >package.json")
	shim := r.Shim(`if [ "$*" = "rm -f ` + box.ContainerID +
		`" ] && mkdir "$dir/failed" 2>/dev/null; then echo 'injected failure' >&2; exit 1; fi`)
	r.Must("sync", box.ID, "--yes")
	if _, notFailed := os.Stat(filepath.Join(shim.Dir, "failed")); notFailed != nil || len(r.Containers()) != 1 {
		t.Errorf("containers %q, after:\n%s", r.Containers(), shim)
	}
}

// The box's image has no record of what it exposed, which by itself is no failure.
func TestSyncReportsAHelperThatItFailedToRemove(t *testing.T) {
	r := newRegistry(t, "node", "npm")
	box := r.Create(r.Repo(live.Files{"README": ""}))
	r.Sh(box.ID, `echo '{"dependencies":{"first":"1"}}' >package.json`)
	shim := r.Shim(`case $1,$2 in
		cp,*/exposed) : >"$dir/asked" ;;
		rm,*) if [ -e "$dir/asked" ] && mkdir "$dir/failed" 2>/dev/null; then echo 'injected failure' >&2; exit 1; fi ;;
		esac`)
	r.Run("sync", box.ID, "--yes").Want(1).WantStderr("injected failure")
	if len(r.Containers()) != 1 {
		t.Errorf("containers %q, after:\n%s", r.Containers(), shim)
	}
}
