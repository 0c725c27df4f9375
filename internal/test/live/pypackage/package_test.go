// Package pypackage runs the tests of the Python package, which are in python/tests.
package pypackage

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestMain(m *testing.M) { live.Main(m, "pypackage") }

func source(t *testing.T) string {
	dir, err := filepath.Abs("../../../../python")
	live.Check(t, err)
	return dir
}

func TestThePackage(t *testing.T) {
	live.Quick(t)
	t.Parallel()
	e := live.New(t)
	e.Need("python3")
	e.Dir = filepath.Join(source(t), "tests")
	e.Setenv("PYTHONPATH", filepath.Join(source(t), "src"))
	e.Setenv("CA_SANDBOX_BINARY", live.Binary(t, "sandbox"))
	e.Program("python3", "-B", "-m", "unittest", "test_box").Run().Want(0)
}

// install runs with the caller's own registry settings.
func install(t *testing.T, argv ...string) {
	if out, err := exec.CommandContext(t.Context(), argv[0], argv[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%q: %v\n%s", argv, err, out)
	}
}

func TestTheWheelUnderEachFramework(t *testing.T) {
	e := live.New(t)
	e.Need("python3")
	e.UseRegistries()
	e.Dir = e.TempDir()
	live.Check(t, os.CopyFS(e.Dir, os.DirFS(filepath.Join(source(t), "tests"))))
	bin := filepath.Join(e.TempDir(), "bin")
	install(t, "python3", "-m", "venv", filepath.Dir(bin))
	install(t, bin+"/pip", "install", "--quiet", "--no-compile", source(t), "-r", filepath.Join(e.Dir, "requirements.txt"))

	e.Program(bin+"/sandbox", "--version").Run().Want(0).WantStdout("v0.")
	for _, file := range []string{"test_inspect.py", "test_deepagents.py", "test_minisweagent.py", "test_crowd.py"} {
		t.Run(file, func(t *testing.T) {
			run := e.With(t).Program(bin+"/pytest", "--quiet", "--capture=no", "--asyncio-mode=auto", file).Run().Want(0)
			t.Log(run.Stdout)
		})
	}
}
