// Package remote proves that the docker provider works on an engine that it
// reaches over a network. Each route is a server of the test's own on loopback,
// in front of the machine's engine.
package remote

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestMain(m *testing.M) { live.Main(m, "remote") }

func TestOverSSH(t *testing.T) {
	e := live.New(t)
	url, route := serveSSH(t, e)
	e.Setenv("DOCKER_HOST", url)
	lifecycle(t, e, route)
}

func TestOverTCP(t *testing.T) {
	e := live.New(t)
	url, certs, route := serveTCP(t, e)
	e.Setenv("DOCKER_HOST", url)
	e.Setenv("DOCKER_TLS_VERIFY", "1")
	e.Setenv("DOCKER_CERT_PATH", certs)
	lifecycle(t, e, route)
}

func TestThroughAContext(t *testing.T) {
	e := live.New(t)
	url, route := serveSSH(t, e)
	e.Unsetenv("DOCKER_HOST")
	e.Setenv("DOCKER_CONFIG", e.TempDir())
	e.Program("docker", "context", "create", "far", "--docker", "host="+url).Run().Want(0)
	e.Program("docker", "context", "use", "far").Run().Want(0)
	lifecycle(t, e, route)
}

// The clone's credentials and certificate travel with the job, not through a disk.
func TestCloneOverSSH(t *testing.T) {
	e := live.New(t)
	server := fixture.Start(e, fixture.Options{})
	repo := server.PutRepo(e.Repo(live.Files{"hello.txt": "hello\n"}))
	url, _ := serveSSH(t, e)
	e.Setenv("DOCKER_HOST", url)
	e.Must("try", repo, "--ca-file", server.CAFile, "--", "cat", "hello.txt").WantStdout("hello")
}

func lifecycle(t *testing.T, e *live.Env, route *route) {
	shim := e.Shim("")
	folder := e.Folder(live.Files{"hello.txt": "hello\n"})
	id := e.Create(folder).ID

	const script = "cat hello.txt - >both; echo $WORD >&2; exit 7"
	p := e.Command("exec", id, "--stdin", "--env", "WORD=far", "--", "sh", "-c", script)
	p.Cmd.Stdin = strings.NewReader("\x00\xff")
	if got := live.Decode[live.Exec](p.Run().Want(7)); got.Stdout != "" || got.Stderr != "far\n" {
		t.Errorf("exec = %+v", got)
	}

	for _, interrupt := range []func(){func() { e.Must("cancel", id) }, func() { p.Signal(os.Interrupt) }} {
		p = e.Start("exec", id, "--stream", "--", "sh", "-c", "echo ran >>runs; echo started; sleep 600")
		p.AwaitOutput("started")
		interrupt()
		p.Wait().Want(130).WantStderr("stopped container")
	}
	if got := e.Sh(id, "cat runs"); got != "ran\nran" {
		t.Errorf("after two cancelled commands, the runs are %q", got)
	}

	dest := filepath.Join(e.TempDir(), "both")
	e.Must("cp", id+":both", dest)
	if got := live.ReadFile(t, dest); got != "hello\n\x00\xff" {
		t.Errorf("cp brought %q", got)
	}
	e.Must("diff", id, "--stat").WantStdout("both")
	e.Must("list").WantStdout(id)

	// With the route down, nothing falls back to this machine's own engine.
	route.down.Store(true)
	e.Run("exec", id, "--", "true").Want(1).WantStderr("Docker is not available")
	e.Run("destroy", id).Want(1)
	route.down.Store(false)

	result := live.Decode[live.Teardown](e.Must("destroy", id))
	if len(result.RemovedContainers) != 1 || len(result.RemovedVolumes) != 1 {
		t.Errorf("destroy = %+v", result)
	}
	e.WantNothingLeft()
	calls := strings.ReplaceAll(shim.String(), "ca.sandbox.source="+folder, "") // a label, for `list`
	for _, ours := range []string{folder, filepath.Dir(dest), e.Home, e.StateDir} {
		if at := strings.Index(calls, ours); at >= 0 {
			t.Errorf("docker was given a path that a remote engine does not have: %s", calls[max(at-80, 0):at+len(ours)])
		}
	}
}
