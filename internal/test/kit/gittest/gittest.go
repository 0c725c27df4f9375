// Package gittest builds git repositories for unit tests, with shell scripts.
package gittest

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// A Dir is a folder in which scripts run.
type Dir struct {
	T    testing.TB
	Path string
	Env  []string // added to the test's own
}

// New returns an empty folder, and hides the user's git set-up from the rest of
// the test. It skips the test where there is no sh or no git.
func New(t testing.TB) Dir {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil || runtime.GOOS == "windows" {
		live.Skip(t, "needs git and a POSIX shell")
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(home, ".config"))
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, ".gitconfig"))
	return Dir{T: t}.Fresh()
}

// Fresh returns another empty folder.
func (d Dir) Fresh() Dir {
	d.T.Helper()
	path, err := filepath.EvalSymlinks(d.T.TempDir())
	Check(d.T, err)
	d.Path = path
	return d
}

// Unprivileged returns d with scripts that a file's mode can stop, as it does a
// guest's. Under root that takes setpriv, which must come last in Env.
func (d Dir) Unprivileged() Dir {
	if os.Getuid() != 0 {
		return d
	}
	setpriv, err := exec.LookPath("setpriv")
	if err != nil {
		live.Skip(d.T, "needs setpriv, or a user other than root")
	}
	d.Env = append(slices.Clip(d.Env), setpriv, "--bounding-set=-all", "--inh-caps=-all")
	return d
}

// In returns a folder relative to d.
func (d Dir) In(name string) Dir {
	d.Path = filepath.Join(d.Path, name)
	return d
}

// Run feeds a script to sh, whatever comes of it.
func (d Dir) Run(script string) (code int, stdout, stderr string) {
	d.T.Helper()
	var out, errs bytes.Buffer
	cmd := exec.Command("env", append(d.Env, "sh")...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = d.Path, strings.NewReader("{\n"+script+"\n}"), &out, &errs
	var exit *exec.ExitError
	if err := cmd.Run(); !errors.As(err, &exit) {
		Check(d.T, err)
	}
	return cmd.ProcessState.ExitCode(), out.String(), errs.String()
}

const prelude = `set -e
git() {
	command git -c user.name=test -c user.email=test@example.test -c init.defaultBranch=main \
		-c protocol.file.allow=always "$@"
}
commit() { git add -A && git commit -q --allow-empty -m "${1:-commit}"; }
`

// Sh runs a script that must succeed, and returns its output without the last
// newline. In it git has an identity, and `commit` commits every change.
func (d Dir) Sh(script string) string {
	d.T.Helper()
	code, stdout, stderr := d.Run(prelude + script)
	if code != 0 {
		d.T.Fatalf("exit %d from:\n%s\n%s%s", code, script, stdout, stderr)
	}
	return strings.TrimSuffix(stdout, "\n")
}

// Write makes a file, and the folders above it.
func (d Dir) Write(name, content string) {
	d.T.Helper()
	path := filepath.Join(d.Path, name)
	Check(d.T, os.MkdirAll(filepath.Dir(path), 0o755))
	Check(d.T, os.WriteFile(path, []byte(content), 0o644))
}

// Files describes each file and link outside any .git: its kind, then its content.
func (d Dir) Files() map[string]string {
	d.T.Helper()
	files := map[string]string{}
	Check(d.T, filepath.WalkDir(d.Path, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(path, d.Path+"/")
		switch {
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(path)
			files[name] = "link " + target
			return err
		case entry.Name() == ".git" || !entry.Type().IsRegular():
			return nil
		}
		info, err := entry.Info()
		Check(d.T, err)
		data, err := os.ReadFile(path)
		files[name] = (info.Mode() & 0o100).String() + " " + string(data)
		return err
	}))
	return files
}

// EachShell runs test with the system's shell and tools, and then with busybox's
// if it is installed. env is for Dir.Env.
func EachShell(t *testing.T, test func(t *testing.T, env []string)) {
	t.Run("system", func(t *testing.T) { test(t, nil) })
	t.Run("busybox", func(t *testing.T) {
		busybox, err := exec.LookPath("busybox")
		if err != nil {
			live.Skip(t, "needs busybox")
		}
		bin := t.TempDir()
		Check(t, exec.Command(busybox, "--install", "-s", bin).Run())
		test(t, []string{"PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH")})
	})
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
