// Package workplace tests a docker box as a place to work in: its agent, files,
// jobs, ports, forks and expiry.
package workplace

import (
	"fmt"
	"testing"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestMain(m *testing.M) { live.Main(m, "workplace") }

var plainFiles = live.Files{"README": "hello\n"}

// A held box is one that the library holds a session to.
type held struct {
	*box.Box
	e    *live.Env
	made live.Box
}

func newHeld(t *testing.T, files live.Files, flags ...string) held {
	t.Helper()
	t.Parallel()
	e := live.New(t)
	made := e.Create(append([]string{e.Repo(files)}, flags...)...)
	client, err := box.New(box.Config{Env: e.Environ()})
	live.Check(t, err)
	t.Cleanup(client.Close)
	b, err := client.Open(t.Context(), made.ID)
	live.Check(t, err)
	return held{b, e, made}
}

func script(text string) box.Command { return box.Command{Argv: []string{"sh", "-c", text}} }

// sh runs a script through the session. It must succeed.
func (h held) sh(t *testing.T, text string) string {
	t.Helper()
	result, err := h.Exec(t.Context(), script(text))
	if err != nil || result.ExitCode != 0 {
		t.Fatalf("%s: %+v, %v", text, result, err)
	}
	return result.Stdout
}

// sleeping reports, without the agent's help, whether `sleep 600` runs in a box.
func sleeping(e *live.Env, id string) bool {
	e.T.Helper()
	return e.Exec(id, "pgrep", "-xf", "sleep 600").ExitCode == 0
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.300s, want %.300s", what, fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want))
	}
}
