// Package mcp tests `sandbox mcp` as an agent's client drives it.
package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestMain(m *testing.M) { live.Main(m, "mcp") }

type args = live.Args

// serve starts a server whose root is a small repository.
func serve(e *live.Env, flags ...string) *live.MCP {
	e.Dir = e.Repo(live.Files{"README.md": "# A <b>repository</b>\n"})
	return e.MCP(flags...)
}

func want(t *testing.T, ok bool, reply live.Reply) {
	t.Helper()
	if !ok || reply.Size > 10_000 {
		t.Errorf("unexpected reply of %d bytes: %.2000s", reply.Size, reply.Text)
	}
}

func TestTheTools(t *testing.T) {
	live.Quick(t)
	t.Parallel()
	e := live.New(t)
	m := serve(e)
	sh := func(command string) live.Reply { return m.Finish("exec", args{"command": command}) }

	tools, err := m.Session.ListTools(t.Context(), nil)
	live.Check(t, err)
	if all, _ := json.Marshal(tools); len(all) >= 12_000 {
		t.Errorf("every conversation pays %d bytes for the tools", len(all))
	}
	for _, tool := range tools.Tools {
		if !strings.HasPrefix(tool.Name, "sandbox_") || tool.OutputSchema == nil ||
			tool.Annotations.DestructiveHint == nil {
			t.Errorf("of %d tools: %+v", len(tools.Tools), tool)
		}
		// Some hosts refuse a list of types, and an object with no properties.
		data, err := json.Marshal(tool)
		live.Check(t, err)
		listed := string(data)
		if strings.Contains(listed, `"type":[`) ||
			strings.Count(listed, `"type":"object"`) != strings.Count(listed, `"properties":`) {
			t.Errorf("not every host takes %s", listed)
		}
	}
	m.Refuses("exec", args{"command": "true"}, "no sandbox is open")
	id := m.Finish("create", args{"source": "."}).ID
	live.Eventually(t, "the create's progress", func() bool { return m.Progress.Load() > 0 })

	// A failure is a result, with no colour.
	r := m.Finish("exec", args{"command": `printf '\033[31m%s\033[0m' "$A$(cat)"; [[ bash ]] && pwd >&2; exit 3`,
		"env": args{"A": "a"}, "stdin": "b", "workdir": "/tmp"})
	want(t, r.ID == id && r.ExitCode == 3 && r.Stdout == "ab" && r.Stderr == "/tmp\n" && !r.Truncated, r)
	r = m.Finish("exec", args{"command": "sleep 600", "timeoutSeconds": 0.2})
	want(t, r.TimedOut && r.ExitCode == 124, r)
	m.Refuses("exec", args{"command": "true", "id": "made-up"}, "made-up", id)
	m.Refuses("exec", args{"command": "true", "timeoutSeconds": strings.Repeat("x", 50_000)}, "timeoutSeconds")

	// Long output keeps both ends, and is whole in the box.
	r = sh("seq 900000; seq 3000 >&2")
	want(t, r.Truncated && strings.HasPrefix(r.Stdout, "1\n2\n") && strings.HasSuffix(r.Stdout, "\n900000\n") &&
		strings.HasSuffix(r.Stderr, "\n3000\n"), r)
	line := m.Call("read_file", args{"path": r.StdoutFile, "line": 250_000, "lines": 1})
	want(t, line.Content == "250000\n" && line.Truncated, line)
	r = sh("seq 900000 | cmp - " + r.StdoutFile)
	want(t, r.ExitCode == 0, r)

	// Files, with edits that come all at once.
	var content, read string
	for i := range 2000 {
		content += fmt.Sprintf("<line %d>\n", i)
	}
	m.Call("write_file", args{"path": "new/long.txt", "content": content})
	var edits sync.WaitGroup
	for i := range 8 {
		old := fmt.Sprintf("<line %d>", i)
		content = strings.Replace(content, old, "edited", 1)
		edits.Go(func() {
			_, _ = m.Try(t.Context(), "edit_file", args{"path": "new/long.txt", "oldText": old, "newText": "edited"})
		})
	}
	edits.Wait()
	for more := true; more; {
		r = m.Call("read_file", args{"path": "new/long.txt", "offset": len(read), "maxBytes": 10_000})
		read, more = read+r.Content, r.Truncated
		want(t, strings.Contains(r.Text, "<line") && (!more || r.NextOffset == len(read)), r)
	}
	if read != content {
		t.Errorf("the file reads as %.200q", read)
	}
	m.Refuses("edit_file", args{"path": "new/long.txt", "oldText": "edited", "newText": ""}, "occurs 8 times")
	m.Refuses("read_file", args{"path": "absent"}, "absent", "does not exist")
	m.Refuses("read_file", args{"path": "/bin/sh"}, "not UTF-8 text")
	r = m.Call("diff", nil)
	want(t, r.Truncated && strings.HasPrefix(r.Patch, "diff --git a/new/long.txt") &&
		sh("git apply -R --check "+r.File).ExitCode == 0, r)
	r = m.Call("diff", args{"paths": []string{"README.md"}})
	want(t, r.Patch == "" && !r.Truncated, r)
	if _, err := os.Stat(filepath.Join(e.Dir, "new")); err == nil {
		t.Error("a write reached the host")
	}

	// Longer work gives a handle. A client's cancel ends its own command alone.
	server := m.Call("exec", args{"command": "echo serving; : >/tmp/serving; exec sleep 700", "background": true})
	slow := m.Call("exec", args{"command": "until [ -e /tmp/go ]; do sleep 0.05; done; echo went", "waitSeconds": 0})
	want(t, server.Running && slow.Running && slow.Job != server.Job, slow)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { _, _ = m.Try(ctx, "exec", args{"command": "echo $$ >/tmp/pid; exec sleep 800"}) }()
	sh("until [ -s /tmp/pid ] && [ -e /tmp/serving ]; do sleep 0.05; done")
	cancel()
	r = m.Finish("exec", args{"command": "while kill -0 $(cat /tmp/pid); do sleep 0.05; done; touch /tmp/go",
		"timeoutSeconds": 120})
	want(t, r.ExitCode == 0, r)
	r = m.Finish("wait", args{"job": slow.Job})
	want(t, r.ExitCode == 0 && r.Stdout == "went\n", r)
	r = m.Call("jobs", nil)
	want(t, strings.Contains(r.Text, `sleep 700","running":true`) &&
		strings.Contains(r.Text, `"running":false,"exitCode":0`), r)
	r = m.Finish("cancel", args{"job": server.Job})
	want(t, r.Aborted && r.ExitCode == 130 && r.Stdout == "serving\n", r)
	m.Refuses("wait", args{"job": "made-up"}, slow.Job)

	// With two boxes, a call must say which.
	fork := m.Finish("fork", nil).ID
	m.Refuses("exec", args{"command": "true"}, id, fork)
	r = m.Call("list", nil)
	want(t, strings.Count(r.Text, `"state":"running","expires":`) == 2, r)
	r = m.Finish("destroy", args{"id": id})
	want(t, r.Destroyed && sh("test -s new/long.txt").ID == fork, r)

	// What has changes stops with the client, even in mid-command.
	m.Call("exec", args{"command": "sleep 600", "waitSeconds": 0})
	m.Leave().Want(0).WantStderr("sandbox " + fork + " has changes")
	e.Must("list", "--json").WantStdout(`"state":"stopped"`)
}

func TestTheModelStaysWithinBounds(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	const token = "s3cret-token"
	git := fixture.Start(e, fixture.Options{Token: token})
	outside := e.Repo(live.Files{"secret": "x"})
	private := git.PutRepoAt("private/r.git", outside)
	others := e.Create(outside, "--name", "users-own")
	e.Setenv("CA_SANDBOX_GIT_TOKEN", token)

	m := serve(e, "--ca-file", git.CAFile, "--git-host", "other.test")
	live.Check(t, os.Symlink(outside, filepath.Join(e.Dir, "link")))
	for _, source := range []string{
		outside, "..", "../" + filepath.Base(outside), "link", "link/.git", e.Dir + "-absent", "file://" + outside, "",
	} {
		m.Refuses("create", args{"source": source}, "within the server's roots")
	}
	for _, ref := range []string{others.ID, others.ContainerID, "users-own"} {
		m.Refuses("exec", args{"id": ref, "command": "true"}, "no sandbox is open")
		m.Refuses("destroy", args{"id": ref}, "no sandbox is open")
	}
	m.Refuses("create", args{"source": ".", "net": "allowlist"}, "net")
	m.Refuses("create", args{"source": private, "waitSeconds": 300}, "private, or does not exist")
	if seen := fmt.Sprintf("%+v", git.Requests()); strings.Contains(seen, token) {
		t.Errorf("the server saw a credential: %s", seen)
	}
	e.MCP("--folders-only").Refuses("create", args{"source": private}, "only folders")

	// A host that the user named gets the token, and a signal ends the server cleanly.
	trusting := e.MCP("--ca-file", git.CAFile, "--git-host", git.Host)
	trusting.Finish("create", args{"source": private})
	r := trusting.Finish("exec", args{"command": "cat secret; env; cat .git/config"})
	want(t, r.ExitCode == 0 && !strings.Contains(r.Stdout, token), r)
	trusting.Signal(syscall.SIGTERM)
	trusting.Wait().Want(143)
	if left := live.Decode[[]box.Info](e.Must("list", "--json")); len(left) != 1 || left[0].ID != others.ID {
		t.Errorf("these are left: %+v", left)
	}
}

func TestBoxesRunOnOnlyWithKeep(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	defer e.Must("prune")
	keeping := serve(e, "--keep")
	kept := keeping.Finish("create", args{"source": "."}).ID
	keeping.Leave().Want(0)

	killed := e.MCP()
	orphan := killed.Finish("create", args{"source": "."}).ID
	killed.Signal(os.Kill)
	live.Eventually(t, "the orphan to stop", func() bool {
		return e.Docker("ps", "-q", "--filter", "label=ca.sandbox.id="+orphan) == ""
	})
	for _, info := range live.Decode[[]box.Info](e.Must("list", "--json")) {
		wanted := map[string]string{kept: "running", orphan: "stopped"}[info.ID]
		if info.State != wanted || info.Expires.IsZero() != (info.ID == kept) {
			t.Errorf("want it %s: %+v", wanted, info)
		}
	}
	e.Sh(kept, "true")
}

func TestAFailedCreateThatCouldNotCleanUpIsNoExitZero(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	e.Shim(`[ "$1" != volume ] || { echo 'injected failure' >&2; exit 1; }`)
	m := serve(e)
	m.Refuses("create", args{"source": e.Dir}, "INCOMPLETE")
	m.Leave().Want(1).WantStderr("may have left something", "INCOMPLETE")
}
