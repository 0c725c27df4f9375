package lifecycle

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// buildPrevious builds a commit's program, or skips in a checkout without it.
func buildPrevious(t *testing.T, commit string) string {
	t.Helper()
	if exec.Command("git", "cat-file", "-e", commit+"^{commit}").Run() != nil {
		live.Skip(t, "the history lacks "+commit)
	}
	dir := t.TempDir()
	const script = `git -C ../../../.. archive "$1" | tar -xC "$2" && cd "$2" && go build -buildvcs=false -o sandbox .`
	if out, err := exec.Command("sh", "-ec", script, "sh", commit, dir).CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", commit, err, out)
	}
	return filepath.Join(dir, "sandbox")
}

// The two commits define versions 1 and 2 of what is stored.
func TestWhatEarlierReleasesStoredStillOpens(t *testing.T) {
	for _, commit := range []string{"34c63a9", "838fc40"} {
		t.Run(commit, func(t *testing.T) { testEarlierRelease(t, commit) })
	}
}

func testEarlierRelease(t *testing.T, commit string) {
	e := newEnv(t)
	previous := buildPrevious(t, commit)
	old := func(args ...string) live.Result { return e.Program(previous, args...).Run().Want(0) }
	server := fixture.Start(e, fixture.Options{})
	repo := e.Repo(fixture.NodeApp(server.PutNodePackage()))
	made := func(flags ...string) string {
		id := live.Decode[live.Box](old(append([]string{"create", repo}, flags...)...)).ID
		old("exec", id, "--", "sh", "-c", "echo mine >work.txt")
		return id
	}
	running, stopped, kept, local := made("--name", "older"), made(), made(), made("--provider", "local", "--unconfined")
	online := made("--net", "allowlist", "--experimental", "--allow", server.Host, "--allow", server.IP)
	old("stop", stopped)
	old("stop", online)
	old("destroy", kept, "--keep-volume")

	e.Must("list").WantStdout(running, stopped, kept, "older")
	e.Sh(online, "curl -sS -o /dev/null "+server.HTTPURL(""))
	e.Must("egress", online).WantStdout("allowed")
	// Nothing shows that its guest left the manifests alone.
	e.Must("start", kept).WantStderr("sandbox sync " + kept)
	e.Must("sync", kept, "--yes")
	// That install was guarded, though the volume's label says otherwise, and one is enough.
	e.Must("destroy", kept, "--keep-volume")
	equal(t, "start asks again", strings.Contains(e.Must("start", kept).Stderr, "sandbox sync"), false)
	fork := live.Decode[live.Box](e.Must("fork", "older")).ID
	e.Must("sync", stopped, "--yes", "--install-net", "open")
	for _, id := range []string{running, stopped, kept, fork} {
		equal(t, "the dependency in "+id, e.Sh(id, `node -p 'require("dep")'`), "42")
		e.Must("report", id)
	}
	for _, id := range []string{running, stopped, kept, fork, local, online} {
		e.Must("diff", id).WantStdout("+mine")
		e.Must("destroy", id)
	}
}
