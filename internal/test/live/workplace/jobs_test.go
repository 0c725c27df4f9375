package workplace

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

type job struct {
	ID       string `json:"job"`
	State    string `json:"state"`
	ExitCode int    `json:"exitCode"`
}

func TestManyJobsFitAndOneTooManyIsRefused(t *testing.T) {
	h := newHeld(t, plainFiles)
	sleeper := box.Command{Argv: []string{"sh", "-c", "sleep 600; :"}}
	var started []box.Job
	var refusal error
	for refusal == nil && len(started) < 512 {
		var j box.Job
		if j, refusal = h.StartJob(t.Context(), sleeper); refusal == nil {
			started = append(started, j)
		}
	}
	if len(started) < 200 || refusal == nil {
		t.Fatalf("%d jobs started, and then: %v", len(started), refusal)
	}
	var refused live.Result
	for refused.Code == 0 { // a command's own agent has left room since
		refused = h.e.Run("exec", h.ID, "--detach", "--", "sleep", "600")
	}
	refused.Want(1).WantStderr("no room for another job", "--pids")
	h.e.Must("cancel", h.ID, "--job", started[0].ID)
	jobs, err := h.Jobs(t.Context())
	live.Check(t, err)
	for i, j := range jobs {
		equal(t, "job "+j.ID+" runs", j.State == "running", i > 0)
	}
}

func TestOurProgramsOutliveAGuestThatUsesEverything(t *testing.T) {
	for name, greed := range map[string]string{
		"processes": `(while :; do sleep 600 & done); until [ -e /tmp/enough ]; do echo busy; done`,
		"memory":    `cat /dev/zero >/tmp/full; cat /dev/zero >/dev/shm/full; tail /dev/zero`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := live.New(t)
			id := e.Create(e.Repo(plainFiles), "--memory", "256m", "--pids", "96").ID
			start := func(args ...string) string {
				return live.Decode[job](e.Must(append([]string{"exec", id, "--detach"}, args...)...)).ID
			}
			bystander := start("--", "sh", "-c", "echo up; exec sleep 600")
			follower := e.Start("logs", id, bystander, "--follow")
			follower.AwaitOutput("up")
			e.Run("exec", id, "--timeout", "3s", "--stream", "--", "sh", "-c", "exec >/dev/null; "+greed)
			e.Sh(id, "rm -f /tmp/full")
			equal(t, "the bystander", live.Decode[[]job](e.Must("jobs", id, "--json"))[0].State, "running")
			e.Must("cancel", id, "--job", bystander)
			follower.Wait().Want(0)
		})
	}
}

func TestJobs(t *testing.T) {
	live.Quick(t)
	h := newHeld(t, plainFiles)
	e := h.e
	start := func(text string, flags ...string) string {
		return live.Decode[job](e.Must(append(append([]string{"exec", h.ID, "--detach"}, flags...), "--", "sh", "-c",
			text)...)).ID
	}
	state := func(id string) (string, int) {
		jobs, err := h.Jobs(t.Context())
		live.Check(t, err)
		for _, j := range jobs {
			if j.ID == id && j.ExitCode != nil {
				return j.State, *j.ExitCode
			} else if j.ID == id {
				return j.State, -1
			}
		}
		return "missing", -1
	}
	wantState := func(id, want string, wantCode int) {
		t.Helper()
		if got, code := state(id); got != want || code != wantCode {
			t.Errorf("job %s is %s with %d, want %s with %d", id, got, code, want, wantCode)
		}
	}

	waiter := start(`echo "$SECRET in $PWD"; until [ -e /tmp/go-on ]; do sleep 0.05; done; echo last >&2; exit 3`,
		"--env", "SECRET=a\nb", "--workdir", "/tmp")
	follower := e.Start("logs", h.ID, waiter, "--follow")
	follower.AwaitOutput("a\nb in /tmp\n")

	// Neither a new session nor an empty environment hides a child, and the agent has no say.
	victim := start(`(setsid env -i sleep 600 &); trap '' TERM; echo up; sleep 600`)
	live.Eventually(t, "the job to start", func() bool { return e.Must("logs", h.ID, victim).Stdout == "up\n" })
	equal(t, "after a cancel", live.Decode[job](e.Must("cancel", h.ID, "--job", victim)), job{victim, "cancelled", 130})
	equal(t, "it lives on", sleeping(e, h.ID), false)

	e.Must("cancel", h.ID).WantStdout(`"interrupted":0`)
	wantState(waiter, "running", -1)
	h.sh(t, ": >/tmp/go-on")
	equal(t, "the followed log", follower.Wait().Want(0).Stdout, "a\nb in /tmp\nlast\n")
	equal(t, "a cancel after the end", live.Decode[job](e.Must("cancel", h.ID, "--job", waiter)), job{waiter, "exited", 3})

	late := start(`(setsid env -i sleep 600 &); sleep 600`, "--timeout", "1s")
	e.Must("logs", h.ID, late, "--follow")
	wantState(late, "timed-out", 124)
	equal(t, "it outlives its deadline", sleeping(e, h.ID), false)

	loud := start(`seq 3000000`)
	live.Eventually(t, "the job to end", func() bool { got, _ := state(loud); return got == "exited" })
	if log := e.Must("logs", h.ID, loud).Stdout; len(log) > 6<<20 || !strings.Contains(log[:100], "were dropped") ||
		!strings.HasSuffix(log, "\n3000000\n") {
		t.Errorf("a long log has %d bytes, and starts %.100q", len(log), log)
	}

	stopped := start("sleep 600")
	e.Must("stop", h.ID)
	wantState(stopped, "cancelled", 130)
	wantState(waiter, "exited", 3)
	for _, unknown := range []string{"0123abcd", "../.."} {
		e.Run("logs", h.ID, unknown).Want(1).WantStderr("no job")
		e.Run("cancel", h.ID, "--job", unknown).Want(1).WantStderr("no job")
	}
}
