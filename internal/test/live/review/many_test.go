//go:build linux

package review

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func recipe(e *live.Env, command string) string {
	return e.Folder(live.Files{"sandbox.toml": fmt.Sprintf("command = %q", command)})
}

// statuses are in the order of the sources.
func statuses(t *testing.T, r live.Result, sources ...string) string {
	found, all := map[string]box.TestStatus{}, []string{}
	for line := range strings.Lines(r.Stdout) {
		var result box.TestResult
		live.Check(t, json.Unmarshal([]byte(line), &result))
		found[result.Source] += result.Status
	}
	for _, source := range sources {
		all = append(all, string(found[source]))
	}
	return strings.Join(all, " ")
}

func TestOneFailureOrHangDoesNotStopTheRest(t *testing.T) {
	e := newEnv(t)
	sources := []string{recipe(e, "sleep 600"), recipe(e, "false"), "/absent", recipe(e, "true")}
	list := filepath.Join(e.TempDir(), "list")
	live.Check(t, os.WriteFile(list, []byte("\uFEFF# ours\r\n\r\n"+strings.Join(sources[1:], "\r\n")), 0o644))
	got := e.Run("test", sources[0], "--sources", list, "--timeout", "20s", "--json").Want(1)
	equal(t, "the statuses", statuses(t, got, sources...), "error failed error passed")

	e.Run("test", sources[1], sources[3]).Want(1).
		WantStdout("\nSOURCE ", sources[3]+"  passed ", "\n1 of 2 sources passed\n").WantStderr("[2/2] ")
	e.Must("test", sources[3], sources[3])
}

func TestATerminalNamesEachSourceAsItBegins(t *testing.T) {
	live.Quick(t)
	p := newEnv(t).Command("test", "/absent", "/missing")
	p.StartOnTerminal()
	p.Wait().Want(1).WantStdout("Testing /absent\r\n", "Testing /missing\r\n")
}

func TestAnInterruptOfManyLeavesNothing(t *testing.T) {
	live.Quick(t)
	e := newEnv(t)
	sources := []string{recipe(e, "sleep 600"), recipe(e, "sleep 600"), recipe(e, "true")}
	p := e.Start(append([]string{"test", "--parallel", "2", "--json"}, sources...)...)
	p.Await("two boxes", func() bool { return strings.Count(e.Must("list").Stdout, " running ") == 2 })
	p.Signal(os.Interrupt)
	equal(t, "the statuses", statuses(t, p.Wait().Want(130), sources...), "error error error")
	e.WantNothingLeft()
}

func TestAnInterruptOfAReviewLeavesNothing(t *testing.T) {
	e := newEnv(t)
	dir := e.Repo(nodeTests("a"))
	live.Write(t, dir, live.Files{"sandbox.toml": `command = "echo be''gun; sleep 600"`})
	p := e.Start("test", dir, "--base", "HEAD")
	p.AwaitOutput("begun")
	p.Signal(os.Interrupt)
	p.Wait().Want(130)
	e.WantNothingLeft()
}
