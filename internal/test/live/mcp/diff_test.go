package mcp

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestAPatchKeepsEveryByteAndItsWarning(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	m := serve(e)
	m.Finish("create", args{"source": "."})
	m.Finish("exec", args{"command": `echo aside >>README.md; git stash -q; printf 'caf\351\n' >latin`})
	r := m.Call("diff", nil)
	want(t, !r.Truncated && strings.Contains(r.Text, `"warnings":[`) && strings.Contains(r.Text, "stash@{0}"), r)
	patches := e.Folder(live.Files{"patch": r.Patch})
	e.Git(e.Dir, "apply", patches+"/patch")
	want(t, live.ReadFile(t, e.Dir+"/latin") == "caf\xe9\n", r)

	m.Finish("exec", args{"command": `rm latin; ln -s "$(printf '\351')" link`})
	r = m.Call("diff", nil)
	want(t, r.Truncated && m.Finish("exec", args{"command": "git apply -R --check " + r.File}).ExitCode == 0, r)
}
