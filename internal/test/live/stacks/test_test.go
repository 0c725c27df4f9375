//go:build linux

package stacks

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

type testResult struct {
	Status, Error string
	Hints         []string
	Suites        []struct {
		Dir, Command, Output string
		ExitCode             int
		DurationMs           *int64
	}
}

func TestTestMakesAndRemovesABox(t *testing.T) {
	live.Quick(t)
	r := newRegistry(t, "node", "npm")
	dir := r.Repo(live.Files{
		"package.json":   `{"workspaces":["a","b"]}`,
		"a/package.json": `{"name":"a","scripts":{"test":"node -p process.argv[1]+process.env.WORD"}}`,
		"b/package.json": `{"name":"b","scripts":{"test":"node --test --watch"}}`,
	})
	r.Must("plan", dir).WantStdout("npm test (in a, from a/package.json)", "node --test (in b, from b/package.json)")
	got := live.Decode[testResult](r.Must("test", r.server.PutRepo(dir), "--ca-file", r.server.CAFile, "--json", "--env",
		"WORD=!"))
	if got.Status != "passed" || len(got.Suites) != 2 || got.Suites[0].Dir != "a" || got.Suites[0].DurationMs == nil ||
		!strings.Contains(got.Suites[0].Output, "undefined!") {
		t.Errorf("got %+v", got)
	}
	r.WantNothingLeft()

	r.Commit(dir, live.Files{"a/package.json": "{"})
	got = live.Decode[testResult](r.Run("test", dir, "--json").Want(1))
	if got.Status != "error" || !strings.Contains(got.Error, "a/package.json") {
		t.Errorf("got %+v", got)
	}
}

func TestATestMayStartAThousandThreads(t *testing.T) {
	r := newRegistry(t, "make", "python3")
	dir := r.Repo(live.Files{"Makefile": "test:\n\tpython3 stress\n", "stress": `
from threading import Barrier, Thread
barrier = Barrier(1001)
for _ in range(1000):
    Thread(target=barrier.wait, daemon=True).start()
barrier.wait()
`})
	r.Must("test", dir)
	r.Run("test", dir, "--pids", "512").Want(1).WantStdout("pass a higher --pids")
}

func TestTestOnABox(t *testing.T) {
	r := newRegistry(t, "make", "curl", "cc")
	box := r.Create(r.Repo(live.Files{"README": ""}), "--name", "work", "--memory", "256m")
	r.Run("test", "work").Want(1).WantStdout("no-tests", "no test command was found")
	for _, c := range []struct {
		recipe, status string
		code           int
		hint           string
	}{
		{"echo $(WORD)", "passed", 0, ""},
		{"echo 'running 0 tests'", "no-tests", 1, ""},
		{"echo 'no tests ran in 0.01s'; exit 5", "no-tests", 1, ""},
		{"echo 'running 0 tests'; echo 'running 2 tests'", "passed", 0, ""},
		{"exit 3", "failed", 1, ""},
		{"absent-tool a; exit 1", "failed", 1, "no program `absent-tool`"},
		{"curl -sS http://host.test", "failed", 1, "need the network"},
		{"echo '\\043include <absent/x.h>' | cc -xc -", "failed", 1, "`absent/x.h`"},
		{"tail /dev/zero", "failed", 1, "--memory"},
		{"sleep 600", "error", 124, "--timeout"},
	} {
		r.Must("exec", box.ID, "--", "sh", "-c", `printf 'test:\n\t@%s\n' "$1" >Makefile`, "sh", c.recipe)
		timeout := map[bool]string{true: "3s", false: "5m"}[c.code == 124]
		got := live.Decode[testResult](r.Run("test", "work", "--json", "--timeout", timeout, "--", "WORD=a b").Want(c.code))
		hints := fmt.Sprint(got.Hints)
		if got.Status != c.status || got.Suites[0].Command != "make test 'WORD=a b'" ||
			!strings.Contains(hints, c.hint) || c.hint == "" && hints != "[]" {
			t.Errorf("%s: got %+v", c.recipe, got)
		}
	}
}
