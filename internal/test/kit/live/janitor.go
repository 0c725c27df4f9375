package live

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

//go:embed sweep.sh
var sweepScript string

// The janitor is a process that waits for the test binary to end, however it
// ends, and then sweeps each label that is still a file in the pending folder.
var janitor struct {
	cmd      *exec.Cmd
	lifeline io.Closer
}

func pendingDir() string { return filepath.Join(suite.scratch, "pending") }

func startJanitor() error {
	if err := os.Mkdir(pendingDir(), 0o755); err != nil {
		return err
	}
	const script = `read -r _; cd "$1" && sh -c "$2" sweep $(ls)`
	cmd := exec.Command("sh", "-c", script, "janitor", pendingDir(), sweepScript)
	detach(cmd)
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	janitor.cmd, janitor.lifeline = cmd, lifeline
	return nil
}

func stopJanitor() error {
	if janitor.cmd == nil {
		return nil
	}
	if err := errors.Join(janitor.lifeline.Close(), janitor.cmd.Wait()); err != nil {
		return fmt.Errorf("removing the package's docker objects: %w", err)
	}
	return nil
}

// SweepAtExit has every docker object that carries label (key=value) removed
// when the package's tests end, even by a panic, a timeout or a Ctrl-C.
func SweepAtExit(label string) error {
	return os.WriteFile(filepath.Join(pendingDir(), label), nil, 0o644)
}

// sweepAfter is SweepAtExit for the objects of one test.
func sweepAfter(t testing.TB, label string) {
	t.Helper()
	Check(t, SweepAtExit(label))
	t.Cleanup(func() {
		if out, err := exec.Command("sh", "-c", sweepScript, "sweep", label).CombinedOutput(); err != nil {
			t.Errorf("removing this test's docker objects: %v\n%s", err, out)
			return
		}
		Check(t, os.Remove(filepath.Join(pendingDir(), label)))
	})
}

// removeAll also removes read-only folders, such as a Go module cache.
func removeAll(dir string) error {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what this could not mend
		}
		return nil
	})
	return os.RemoveAll(dir)
}
