package run_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// Host bases have dash. Alpine, the default image, has busybox, and others have bash.
func TestAnImageMayHaveAnotherShell(t *testing.T) {
	for _, shell := range []string{"busybox", "bash"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			e := live.New(t)
			e.Need(shell)
			program, err := exec.LookPath(shell)
			live.Check(t, err)
			sh := filepath.Join(e.TempDir(), "sh")
			live.Check(t, os.Symlink(program, sh))
			const text = "it's\n\xff\x81 é"
			got := e.Run("run", "--image", fixture.Image(e, sh), "--stream", "--", "sh", "-c", `printf %s "$0"; exit 3`,
				text).Want(3)
			if got.Stdout != text || got.Stderr != "" {
				t.Errorf("want only %q: %s", text, got)
			}
		})
	}
}
