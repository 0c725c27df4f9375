// Package sources_test checks, on a real engine, how a repository gets into a
// sandbox and how changes get out.
package sources_test

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestMain(m *testing.M) { live.Main(m, "sources") }

func wantOutput(e *live.Env, box live.Box, script, want string) {
	e.T.Helper()
	if got := e.Sh(box.ID, script); got != want {
		e.T.Errorf("%s\ngives %q\nwant  %q", script, got, want)
	}
}

// wantHidden looks for a secret in all that a box and its image hold, and in seen.
func wantHidden(e *live.Env, box live.Box, secret string, seen ...string) {
	e.T.Helper()
	seen = append(seen,
		strings.Join(box.Notes, "\n"),
		e.Must("list", "--json").Stdout,
		e.Docker("inspect", box.ContainerID, box.VolumeName, box.Image),
		e.Docker("history", "--no-trunc", box.Image),
		e.Sh(box.ID, `env; find /work /home/sbx /tmp /deps -type f -exec cat {} +`))
	wantAbsent(e, secret, seen...)
}

func wantAbsent(e *live.Env, secret string, seen ...string) {
	e.T.Helper()
	for _, text := range seen {
		if at := strings.Index(text, secret); at >= 0 {
			e.T.Errorf("the secret shows in: %q", text[max(0, at-200):at+len(secret)])
		}
	}
}

// failedCreate returns the message of a create that must fail and leave nothing.
func failedCreate(e *live.Env, want string, args ...string) string {
	e.T.Helper()
	before := len(e.Containers()) + len(e.Volumes())
	r := e.Run(append([]string{"create"}, args...)...).Want(1).WantStderr(want, "hint: ")
	if after := len(e.Containers()) + len(e.Volumes()); r.Stdout != "" || after != before {
		e.T.Errorf("%d objects became %d after: %s", before, after, r)
	}
	return r.Stderr
}
