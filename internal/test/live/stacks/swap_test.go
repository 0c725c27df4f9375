//go:build linux

package stacks

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func newWordBox(t *testing.T) (*registry, live.Box) {
	r := newRegistry(t, "node", "npm")
	r.putWord("first", "1.0.0")
	r.putWord("second", "1.0.0")
	return r, r.Create(r.Repo(live.Files{"package.json": `{"name":"app","dependencies":{"first":"1"}}`}))
}

func TestAddOverwritesNoEdit(t *testing.T) {
	r, box := newWordBox(t)
	r.Sh(box.ID, "echo fund=false >>~/.npmrc")
	edit := func(word string) string {
		return `if mkdir "$dir/edited" 2>/dev/null; then "$real" exec ` + box.ContainerID + ` sed -i s/app/app-` + word +
			`/ package.json; fi`
	}
	r.Shim(`[ "$1" != commit ] || ` + edit("installing"))
	r.Run("add", box.ID, "second").Want(1).WantStderr("package.json was edited", "again")
	r.Shim(`[ "$1" != stop ] || ` + edit("swapping"))
	r.Run("add", box.ID, "second", "--yes").Want(1).WantStderr("package.json was edited")
	r.Shim("")
	r.want(box, "cat package.json; node -p 'require(`first`)'",
		`{"name":"app-swapping-installing","dependencies":{"first":"1"}}first 1.0.0`)
	r.Must("add", box.ID, "second", "--yes")
	r.want(box, "cat package.json ~/.npmrc; node -p 'require(`second`)'", "app-swapping-installing", "fund=false",
		"second 1.0.0")
}

func TestACancelledAddAndASyncKeepEdits(t *testing.T) {
	r, box := newWordBox(t)
	r.Sh(box.ID, "echo fund=false >>~/.npmrc")
	r.Shim(`if [ "$1" = commit ]; then "$real" exec ` + box.ContainerID + ` sed -i s/app/edited/ package.json
		kill -INT $PPID; exit 1; fi`)
	if r.Run("add", box.ID, "second").Code == 0 {
		t.Error("the cancelled add succeeded")
	}
	r.Shim("")
	r.want(box, "cat package.json", `{"name":"edited","dependencies":{"first":"1"}}`)
	r.Sh(box.ID, "sed -i s/first/second/ package.json")
	r.Must("sync", box.ID, "--yes")
	r.want(box, "cat ~/.npmrc; node -p 'require(`second`)'", "fund=false", "second 1.0.0")
}

func TestTheNextCommandSettlesAKilledAdd(t *testing.T) {
	r, box := newWordBox(t)
	const state = "grep -o 'first\\|second' package.json | xargs; ls node_modules | xargs; ls -A | grep -c aside || :"
	for _, c := range []struct{ at, want string }{
		{`[ "$1" = start ] && [ -e "$dir/stopped" ]`, "first\nfirst\n0"},
		// The manifest has been written, and the old dependencies are aside.
		{`[ "$1" = exec ] && [ -e "$dir/stopped" ] && echo "$@" | grep -oE '[0-9a-f]{64}' | head -n 1 |
			xargs -I ID "$real" exec ID grep -q second package.json`, "first\nfirst\n0"},
		{`[ "$*" = "rm -f ` + box.ContainerID + `" ]`, "first second\nfirst second\n0"},
	} {
		r.Shim(`[ "$1" != stop ] || : >"$dir/stopped"; if ` + c.at + `; then kill -KILL $PPID; exit 1; fi`)
		r.Run("add", box.ID, "second")
		r.Shim("")
		if left := r.Containers(); len(left) != 2 {
			t.Fatalf("the kill at %s left %q", c.at, left)
		}
		if got := r.Sh(box.ID, state); got != c.want || len(r.Containers()) != 1 {
			t.Errorf("after a kill at %s, in %s:\n%s", c.at, strings.Join(r.Containers(), " "), got)
		}
	}
}
