// Package lifecycle drives the built binary through a sandbox's whole life on
// a real engine.
package lifecycle

import (
	"fmt"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestMain(m *testing.M) { live.Main(m, "lifecycle") }

var plainFiles = live.Files{"README": "hello\n", "src/notes.txt": "notes\n"}

func newEnv(t *testing.T) *live.Env {
	t.Helper()
	t.Parallel()
	return live.New(t)
}

// newBox makes a box from a repository with no dependencies.
func newBox(t *testing.T, flags ...string) (*live.Env, live.Box) {
	t.Helper()
	e := newEnv(t)
	return e, e.Create(append([]string{e.Repo(plainFiles)}, flags...)...)
}

// startScript starts `exec flags -- sh -c script`, and returns once the
// script has run its first line.
func startScript(e *live.Env, box live.Box, first, rest string, flags ...string) *live.Process {
	e.T.Helper()
	mark := "/tmp/" + live.Unique("started")
	args := append([]string{"exec", box.ID}, flags...)
	p := e.Start(append(args, "--", "sh", "-c", first+"\n: >"+mark+"\n"+rest)...)
	p.Await("the command to start", func() bool {
		_, err := live.Docker(nil, "exec", box.ContainerID, "test", "-e", mark)
		return err == nil
	})
	return p
}

func isRunning(e *live.Env, box live.Box) bool {
	e.T.Helper()
	return e.Docker("inspect", "--format", "{{.State.Running}}", box.ContainerID) == "true"
}

// processes lists the command lines in a box.
func processes(e *live.Env, box live.Box) string {
	e.T.Helper()
	return e.Sh(box.ID, `for p in /proc/[0-9]*; do tr '\0\n' '  ' <$p/cmdline || :; echo; done 2>/dev/null`)
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.500s, want %.500s", what, fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want))
	}
}
