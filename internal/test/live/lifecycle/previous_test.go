package lifecycle

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// firstFormat is the commit that defines version 1 of what is stored.
const firstFormat = "34c63a9"

// buildPrevious builds that commit's program, or skips in a checkout without it.
func buildPrevious(t *testing.T) string {
	t.Helper()
	if exec.Command("git", "cat-file", "-e", firstFormat+"^{commit}").Run() != nil {
		live.Skip(t, "the history lacks "+firstFormat)
	}
	dir := t.TempDir()
	const script = `git -C ../../.. archive "$1" | tar -xC "$2" && cd "$2" && go build -buildvcs=false -o sandbox .`
	if out, err := exec.Command("sh", "-ec", script, "sh", firstFormat, dir).CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", firstFormat, err, out)
	}
	return filepath.Join(dir, "sandbox")
}

func TestWhatThePreviousReleaseStoredStillOpens(t *testing.T) {
	e := newEnv(t)
	previous := buildPrevious(t)
	old := func(args ...string) live.Result { return e.Program(previous, args...).Run().Want(0) }
	repo := e.Repo(fixture.NodeApp(fixture.Start(e, fixture.Options{}).PutNodePackage()))
	made := func(flags ...string) string {
		id := live.Decode[live.Box](old(append([]string{"create", repo}, flags...)...)).ID
		old("exec", id, "--", "sh", "-c", "echo mine >work.txt")
		return id
	}
	running, stopped, kept, local := made("--name", "older"), made(), made(), made("--provider", "local", "--unconfined")
	old("stop", stopped)
	old("destroy", kept, "--keep-volume")

	e.Must("list").WantStdout(running, stopped, kept, "older")
	// Nothing shows that its guest left the manifests alone.
	e.Must("start", kept).WantStderr("sandbox sync " + kept)
	e.Must("sync", kept, "--yes")
	fork := live.Decode[live.Box](e.Must("fork", "older")).ID
	e.Must("sync", stopped, "--yes", "--install-net", "open")
	for _, id := range []string{running, stopped, kept, fork} {
		equal(t, "the dependency in "+id, e.Sh(id, `node -p 'require("dep")'`), "42")
		e.Must("report", id)
	}
	for _, id := range []string{running, stopped, kept, fork, local} {
		e.Must("diff", id).WantStdout("+mine")
		e.Must("destroy", id)
	}
}
