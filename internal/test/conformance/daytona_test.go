package conformance

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/test/kit/fakeremote"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func newDaytona(t *testing.T) (*live.Env, *fakeremote.Daytona) {
	t.Parallel()
	fake := fakeremote.NewDaytona(t)
	return envWith(t, fake.Env()), fake
}

func newDaytonaBox(t *testing.T) (box, *fakeremote.Daytona) {
	e, fake := newDaytona(t)
	return targetNamed("daytona-fake").create(t, e, e.Folder(project)), fake
}

func createOnDaytona(e *live.Env, flags ...string) *live.Process {
	return e.Command(append([]string{"create", e.Folder(project), "--provider", "daytona"}, flags...)...)
}

func states(fake *fakeremote.Daytona) string {
	var all []string
	for _, s := range fake.Sandboxes() {
		all = append(all, s.State)
	}
	return strings.Join(all, " ")
}

func TestDaytonaCancelledCommandArrivesOnce(t *testing.T) {
	b, fake := newDaytonaBox(t)
	p := b.startMarked("mark", "sleep 600")
	b.Must("cancel", b.id)
	ended(t, p.Wait().WantStdout("ca-sandbox: stopped sandbox "+b.id+" after cancellation."), 130, "aborted")
	want(t, "state", states(fake), "stopped")
	want(t, "starts before the next use", fake.Count("/start "), 0)
	want(t, "runs", b.sh("cat mark"), "ran")
	want(t, "requests that held the command", fake.Count("sleep 600"), 1)
	want(t, "state", states(fake), "started")
}

func TestDaytonaStopUnderACommandIsNoReasonToRestart(t *testing.T) {
	b, fake := newDaytonaBox(t)
	p := b.startMarked("mark", "sleep 600")
	fake.Edit(func(s *fakeremote.Sandbox) { s.Move("stopping", "stopped") })
	ended(t, p.Wait(), 130, "aborted")
	want(t, "starts", fake.Count("/start "), 0)
	want(t, "times sent", fake.Count("sleep 600"), 1)
}

func TestDaytonaWaitsOutTransitions(t *testing.T) {
	b, fake := newDaytonaBox(t)
	for _, move := range [][2]string{{"archiving", "archived"}, {"pausing", "paused"}, {"a-new-state", "started"}} {
		fake.Edit(func(s *fakeremote.Sandbox) { s.Move(move[0], move[1]) })
		b.sh("true")
	}
	for _, step := range [][2]string{{"stop", "/stop "}, {"start", "/start "}, {"destroy", "DELETE"}} {
		fake.SetFault(answer(step[1], 2, http.StatusConflict, "Sandbox state change in progress"))
		b.Must(step[0], b.id)
	}
	want(t, "state", states(fake), "destroyed")
}

func TestDaytonaAdmitsAFailedStopAndDelete(t *testing.T) {
	b, fake := newDaytonaBox(t)
	p := b.startMarked("mark", "sleep 600")
	fake.SetFault(answer("/stop ", 1, http.StatusInternalServerError, "runner down"))
	p.Signal(os.Interrupt)
	ended(t, p.Wait().WantStdout("could not stop sandbox", "runner down"), 130, "aborted")

	fake.SetFault(answer("DELETE", 1, http.StatusInternalServerError, "runner down"))
	result := live.Decode[live.Teardown](b.Run("destroy", b.id).Want(1).WantStderr("INCOMPLETE", "runner down"))
	want(t, "leftovers", len(result.RemainingContainers), 1)

	fake.Edit(func(s *fakeremote.Sandbox) { s.State, s.ErrorReason = "error", "disk lost" })
	b.script("true").Run().Want(1).WantStderr("disk lost")
}

func TestDaytonaFromURLIsNeverOnline(t *testing.T) {
	e, fake := newDaytona(t)
	fake.SetQuirks(fakeremote.Quirks{RestrictedTier: true})
	b, commit := createFromURL(t, targetNamed("daytona-fake"), e, &fake.Server)
	want(t, "the failed cloner, the cloner and the sandbox", states(fake), "destroyed destroyed started")
	want(t, "commands run online", len(fake.Sandboxes()[2].RanOnline), 0)
	b.Must("list", "--json", "--provider", "daytona").WantStdout(commit, `"state":"running"`, `"network":"offline"`)
}

func TestDaytonaFailedCreateLeavesNothing(t *testing.T) {
	for message, c := range map[string]struct {
		quirks fakeremote.Quirks
		flags  []string
	}{
		"egress is not blocked": {quirks: fakeremote.Quirks{DropBlock: true}},
		"can reach":             {quirks: fakeremote.Quirks{LeakyBlock: true}},
		"failed to start":       {quirks: fakeremote.Quirks{FailStart: true}},
		"must use https":        {quirks: fakeremote.Quirks{ToolboxURL: "http://toolbox.test/toolbox"}},
		"cutting the network": {
			fakeremote.Quirks{RestrictedTier: true}, []string{"--net", "clone-then-cut", "--setup", "true"},
		},
		"it broke": {flags: []string{"--net", "clone-then-cut", "--setup", "echo it broke; exit 3"}},
	} {
		t.Run(message, func(t *testing.T) {
			e, fake := newDaytona(t)
			fake.SetQuirks(c.quirks)
			want(t, "stdout", createOnDaytona(e, c.flags...).Run().Want(1).WantStderr(message).Stdout, "")
			want(t, "state", states(fake), "destroyed")
			if c.flags == nil {
				want(t, "uploads", fake.Count("/files/"), 0)
			}
		})
	}
}

func TestDaytonaCancelledCreateLeavesNothing(t *testing.T) {
	for _, moment := range []string{"POST /api/sandbox ", "/files/bulk-upload", "exec tar"} {
		t.Run(moment, func(t *testing.T) {
			e, fake := newDaytona(t)
			fake.SetFault(func(w http.ResponseWriter, r fakeremote.Request, serve func(http.ResponseWriter)) {
				if r.Has(moment) {
					if !r.Has("exec tar") {
						serve(httptest.NewRecorder())
					}
					<-t.Context().Done()
					return
				}
				serve(w)
			})
			p := createOnDaytona(e).Start()
			p.Await(moment, func() bool { return fake.Count(moment) > 0 })
			p.Signal(os.Interrupt)
			p.Wait().Want(130)
			want(t, "state", states(fake), "destroyed")
		})
	}
}

func TestDaytonaChecksTheBlockAfterEachStart(t *testing.T) {
	b, fake := newDaytonaBox(t)
	b.Must("stop", b.id)
	fake.SetQuirks(fakeremote.Quirks{LeakyBlock: true})
	b.Must("cp", b.id+":hello.txt", b.TempDir()) // starts it, and runs nothing of the user's
	b.script("echo exposed").Run().Want(1).WantStderr("can reach")
	want(t, "times sent", fake.Count("echo exposed"), 0)
}

func TestDaytonaCloneThenCut(t *testing.T) {
	e, fake := newDaytona(t)
	seconds, reach := longSleep(), "curl -so /dev/null "+fake.URL
	b := targetNamed("daytona-fake").create(t, e, e.Folder(project), "--net", "clone-then-cut",
		"--setup", reach+" && echo fetched >got; sleep "+seconds+" &")
	want(t, "what the set-up made", b.sh("cat got; "+reach+" || echo cut"), "fetched\ncut")
	b.wantGone(seconds)
}

func TestDaytonaCreateOptions(t *testing.T) {
	e, fake := newDaytona(t)
	for _, flags := range [][]string{
		{"--pids", "99"}, {"--memory", "1g"}, {"--image", "a:1", "--cpus", "0.5"},
		{"--net", "allowlist"}, {"--builder", "nixpacks"},
	} {
		createOnDaytona(e, flags...).Run().Want(1).WantStderr("the daytona provider does not support")
	}
	createOnDaytona(e, "--image", "a:1\nRUN true").Run().Want(2)
	createOnDaytona(e, "--image", "a:1", "--snapshot", "s").Run().Want(2)
	want(t, "requests", fake.Count(""), 0)

	createOnDaytona(e, "--image", "a:1", "--cpus", "2", "--memory", "4g").Run().Want(0).
		WantStdout(`"image":"a:1"`, "no dependencies")
	createOnDaytona(e, "--snapshot", "mine").Run().Want(0).WantStdout(`"image":"mine"`)
	made := fake.Sandboxes()[0]
	want(t, "the request", fmt.Sprint(made.Dockerfile, made.CPU, made.Memory, made.Labels["ca.sandbox"]), "FROM a:1\n2 41")
}

func TestDaytonaPrune(t *testing.T) {
	e, fake := newDaytona(t)
	add := func(n int, namespace string, age time.Duration) {
		id := fmt.Sprintf("daytona-%012d", n)
		fake.Add(id, map[string]string{"ca.sandbox": "1", "ca.sandbox.id": id, live.NamespaceLabel: namespace}, age)
	}
	fake.Add("a colleague's", nil, 0)
	add(0, "other", 0)
	for n := 1; n <= 7; n++ {
		add(n, e.Namespace, time.Duration(n)*time.Hour)
	}
	e.Run("prune")
	e.Run("list")
	want(t, "requests from a bare prune and list", fake.Count(""), 0)

	prune := func(flags ...string) int {
		pruned := e.Must(append([]string{"prune", "--provider", "daytona"}, flags...)...)
		return len(live.Decode[live.Teardown](pruned).RemovedContainers)
	}
	want(t, "in a dry run", prune("--dry-run"), 7)
	want(t, "old ones", prune("--older-than", "330m"), 2)
	fake.SetFault(answer("GET /api/sandbox ", 2, http.StatusOK, `{"message":"not a page"}`))
	e.Run("prune", "--provider", "daytona").Want(1).WantStdout("list-containers")
	e.Run("list", "--provider", "daytona").Want(1)
	want(t, "the rest", prune(), 5)
	e.Must("destroy", "daytona-000000000000")
	want(t, "states", states(fake), "started started"+strings.Repeat(" destroyed", 7))
}

func TestDaytonaKey(t *testing.T) {
	e, fake := newDaytona(t)
	var followed atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { followed.Add(1) }))
	defer elsewhere.Close()
	list := func() live.Result { return e.Run("list", "--provider", "daytona", "--verbose") }

	e.Setenv("DAYTONA_API_KEY", "dtn_wrong_key") // the fake repeats it in its error
	r := list().Want(1).WantStderr("401", "DAYTONA_API_KEY")
	want(t, "the key in the output", strings.Contains(r.Stdout+r.Stderr, "dtn_wrong_key"), false)

	fake.SetFault(func(w http.ResponseWriter, _ fakeremote.Request, _ func(http.ResponseWriter)) {
		w.Header().Set("Location", elsewhere.URL)
		w.WriteHeader(http.StatusTemporaryRedirect)
	})
	list().Want(1).WantStderr("redirect")
	want(t, "redirects followed", followed.Load(), 0)

	fake.SetFault(answer("", 1, http.StatusOK, strings.Repeat(" ", 17<<20)))
	list().Want(1).WantStderr("more than 16 MiB")

	e.Setenv("DAYTONA_API_KEY", "")
	e.Setenv("DAYTONA_JWT_TOKEN", fakeremote.DaytonaKey)
	e.Setenv("DAYTONA_ORGANIZATION_ID", "acme")
	list().Want(0)

	before := fake.Count("")
	e.Setenv("DAYTONA_ORGANIZATION_ID", "")
	live.Write(t, e.Dir, live.Files{".env": strings.Join(fake.Env(), "\n")})
	list().Want(2).WantStderr("DAYTONA_API_KEY is not set")
	e.Setenv("DAYTONA_API_KEY", fakeremote.DaytonaKey)
	e.Setenv("DAYTONA_API_URL", "http://daytona.test/api")
	list().Want(2).WantStderr("must use https")
	want(t, "further requests", fake.Count(""), before)
}
