// Package run_test drives `sandbox run` and the local provider through
// the built binary.
package run_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/provider/local"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestMain(m *testing.M) { live.Main(m, "run") }

type result struct {
	live.Exec
	DockerIsolation *bool `json:"dockerIsolation"`
}

// ran checks a run's exit code and profile, and returns its result.
func ran(t *testing.T, r live.Result, code int, docker bool) result {
	t.Helper()
	got := live.Decode[result](r.Want(code))
	if got.ExitCode != code || got.DockerIsolation == nil || *got.DockerIsolation != docker {
		t.Errorf("want exitCode %d and dockerIsolation %v: %s", code, docker, r)
	}
	if noticed := strings.Contains(r.Stderr, "no container isolation"); noticed == docker {
		t.Errorf("the notice belongs to the fallback, and only to it: %s", r)
	}
	return got
}

// script prepares a run of shell text.
func script(e *live.Env, text string, flags ...string) *live.Process {
	return e.Command(append(append([]string{"run"}, flags...), "--", "sh", "-ec", text)...)
}

// offEngine has no docker, and fails the test if a local folder is left.
func offEngine(t *testing.T) *live.Env {
	if runtime.GOOS == "windows" {
		t.Skip("there is no local provider on Windows")
	}
	e := live.NewOffEngine(t)
	t.Cleanup(func() { equal(t, "local folders left", len(folders(e)), 0) })
	return e
}

func confined(t *testing.T) *live.Env {
	if runtime.GOOS != "linux" {
		t.Skip("bubblewrap runs only on Linux")
	}
	if err := local.Bubblewrap(t.Context(), os.Environ()); err != nil {
		live.Skip(t, err.Error())
	}
	return offEngine(t)
}

func withoutBubblewrap(t *testing.T) *live.Env {
	e := offEngine(t)
	e.Hide("bwrap")
	return e
}

func folders(e *live.Env) []string {
	found, err := filepath.Glob(filepath.Join(e.StateDir, "local", "*"))
	live.Check(e.T, err)
	return found
}

// summed returns files with their SHA256SUMS.
func summed(files live.Files) live.Files {
	all := live.Files{}
	for name, content := range files {
		all[name] = content
		all["SHA256SUMS"] += fmt.Sprintf("%x  ./%s\n", sha256.Sum256([]byte(content)), name)
	}
	return all
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %#v, want %#v", what, got, want)
	}
}
