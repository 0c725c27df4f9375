//go:build linux

package system

import (
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestMain(m *testing.M) { live.Main(m, "system") }

func newEnv(t *testing.T) *live.Env {
	t.Parallel()
	e := live.New(t)
	e.Need("apt-get")
	e.UseRegistries()
	return e
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
