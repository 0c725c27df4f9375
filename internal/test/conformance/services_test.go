package conformance

import (
	"encoding/pem"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fakeremote"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func targetNamed(name string) target {
	return targets[slices.IndexFunc(targets, func(g target) bool { return g.name == name })]
}

// onBoth runs a test on a sandbox of each fake service.
func onBoth(t *testing.T, test func(*testing.T, box, *fakeremote.Server)) {
	t.Run("daytona", func(t *testing.T) {
		b, fake := newDaytonaBox(t)
		test(t, b, &fake.Server)
	})
	t.Run("tfy", func(t *testing.T) {
		b, fake := newTFYBox(t)
		test(t, b, &fake.Server)
	})
}

// otherMachine shares the service's variables and nothing else.
func otherMachine(b box) box {
	b.Env = b.With(b.t)
	b.Setenv("CA_SANDBOX_STATE_DIR", b.TempDir())
	b.Setenv("HOME", b.TempDir())
	return b
}

func TestCancelFromAnotherMachine(t *testing.T) {
	onBoth(t, func(t *testing.T, b box, fake *fakeremote.Server) {
		seconds := longSleep()
		p := b.startMarked("mark", "sleep "+seconds)
		otherMachine(b).Must("cancel", b.id)
		ended(t, p.Wait(), 130, "aborted")
		want(t, "times sent", fake.Count("echo ran"), 1)
		otherMachine(b).wantGone(seconds)
	})
}

// A gateway's timeout, or its retry, neither loses the result nor runs the command again.
func TestLostAndRepeatedRequests(t *testing.T) {
	onBoth(t, func(t *testing.T, b box, fake *fakeremote.Server) {
		var reads atomic.Int32
		fake.SetFault(func(w http.ResponseWriter, r fakeremote.Request, serve func(http.ResponseWriter)) {
			switch {
			case r.Has("echo once"):
				serve(httptest.NewRecorder())
				serve(httptest.NewRecorder())
				panic(http.ErrAbortHandler)
			case r.Has("op_read 0") && reads.Add(1) <= 2:
				http.Error(w, "bad gateway", http.StatusBadGateway)
			default:
				serve(w)
			}
		})
		want(t, "stdout", ended(t, b.script("echo once >>count; cat count; exit 4").Run(), 4, "").Stdout, "once\n")
		want(t, "times sent", fake.Count("echo once"), 1)
	})
}

// A request that is still on its way at the cancel must not start when it arrives.
func TestCancelOvertakesTheCommand(t *testing.T) {
	onBoth(t, func(t *testing.T, b box, fake *fakeremote.Server) {
		arrive, served := make(chan struct{}), make(chan struct{})
		fake.SetFault(func(w http.ResponseWriter, r fakeremote.Request, serve func(http.ResponseWriter)) {
			if r.Has("touch late") {
				defer close(served)
				select {
				case <-arrive:
				case <-t.Context().Done():
				}
			}
			serve(w)
		})
		p := b.script("touch late").Start()
		p.Await("the request", func() bool { return fake.Count("touch late") == 1 })
		p.Signal(os.Interrupt)
		ended(t, p.Wait(), 130, "aborted")
		b.sh("true") // the sandbox is up again
		close(arrive)
		<-served
		b.sh("test ! -e late")
	})
}

func TestRefusedCommandIsAnErrorAndIsNotResent(t *testing.T) {
	onBoth(t, func(t *testing.T, b box, fake *fakeremote.Server) {
		fake.SetFault(answer("echo refused", 1, http.StatusInternalServerError, `{"message":"\u001b[31mboom"}`))
		r := b.script("echo refused").Run().Want(1).WantStderr("500", "boom", "was not sent again")
		want(t, "an escape sequence on stderr", strings.Contains(r.Stderr, "\x1b"), false)
		want(t, "times sent", fake.Count("echo refused"), 1)
		want(t, "starts", fake.Count("/start "), 0)
	})
}

func TestRateLimitIsWaitedOut(t *testing.T) {
	onBoth(t, func(t *testing.T, b box, fake *fakeremote.Server) {
		fake.SetFault(answer("echo limited", 2, http.StatusTooManyRequests, "slow down"))
		want(t, "stdout", b.sh("echo limited >>count; cat count"), "limited")
		fake.SetFault(answer("echo limited", 1<<30, http.StatusTooManyRequests, "slow down"))
		ended(t, b.script("echo limited", "--timeout", "1s").Run(), 124, "timedOut")
	})
}

func TestEnvValuesAreInNoCommand(t *testing.T) {
	onBoth(t, func(t *testing.T, b box, fake *fakeremote.Server) {
		big := strings.Repeat("hunter2", 17_000)
		const measure = `echo ${#A} ${#B}; env | grep -c ^CA_SANDBOX_SECRET`
		r := ended(t, b.script(measure, "--env", "A="+big, "--env", "B="+big).Run(), 1, "")
		want(t, "stdout", r.Stdout, "119000 119000\n0\n")
		want(t, "commands with the value", fake.Count("hunter2"), 0)
	})
}

func TestKilledShellIsAnErrorAndLeavesNothingRunning(t *testing.T) {
	onBoth(t, func(t *testing.T, b box, _ *fakeremote.Server) {
		seconds := longSleep()
		b.script("kill -9 $PPID; sleep "+seconds).Run().Want(1).WantStderr("was killed", "was not sent again")
		b.wantGone(seconds)
	})
}

func TestRunsLeaveNoSpool(t *testing.T) {
	onBoth(t, func(t *testing.T, b box, _ *fakeremote.Server) {
		b.sh(`mkdir ../runs/stale && touch -d '3 days ago' ../runs/stale`)
		want(t, "runs, this one included", b.sh("ls ../runs | wc -l"), "1")
	})
}

// answer replies in the service's stead to the first n requests that have text.
func answer(text string, n int32, status int, body string) fakeremote.Fault {
	var seen atomic.Int32
	return func(w http.ResponseWriter, r fakeremote.Request, serve func(http.ResponseWriter)) {
		if r.Has(text) && seen.Add(1) <= n {
			http.Error(w, body, status)
			return
		}
		serve(w)
	}
}

const gitToken = "s3cret-git-token"

// serveRepo publishes a repository on loopback, behind gitToken.
func serveRepo(t *testing.T, e *live.Env, files live.Files) (url, caFile, commit string) {
	git, err := exec.LookPath("git")
	if err != nil {
		live.Skip(t, "git is not installed")
	}
	dir := e.Repo(files)
	exported := []string{"GIT_PROJECT_ROOT=" + filepath.Dir(dir), "GIT_HTTP_EXPORT_ALL=1"}
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: exported}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != gitToken && password != gitToken {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	caFile = filepath.Join(e.TempDir(), "ca.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	live.Check(t, os.WriteFile(caFile, certificate, 0o644))
	return server.URL + "/" + filepath.Base(dir), caFile, e.Git(dir, "rev-parse", "HEAD")
}

// createFromURL checks what is true of a clone on either service.
func createFromURL(t *testing.T, g target, e *live.Env, fake *fakeremote.Server) (b box, commit string) {
	url, caFile, commit := serveRepo(t, e, project)
	e.Setenv("CA_SANDBOX_GIT_TOKEN", "wrong-token")
	r := e.Run(append([]string{"create", url, "--ca-file", caFile, "--provider", g.provider}, g.flags...)...).Want(1)
	want(t, "the token in the error", strings.Contains(r.Stderr, "wrong-token"), false)

	e.Setenv("CA_SANDBOX_GIT_TOKEN", gitToken)
	b = g.create(t, e, url, "--ca-file", caFile)
	want(t, "the checkout", b.sh("git rev-parse HEAD; git status --short; cat hello.txt"), commit+"\nhello")
	want(t, "commands with the token", fake.Count(gitToken), 0)
	want(t, "files with the token", b.sh(`grep -rlD skip s3cret-git'-'token "$HOME" || :`), "")
	b.sh("echo edit >>hello.txt")
	b.Must("diff", b.id).WantStdout("+edit")
	return b, commit
}
