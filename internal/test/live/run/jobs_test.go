package run_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

type job struct {
	Job, State string
	ExitCode   *int
}

func (j job) String() string {
	if j.ExitCode == nil {
		return j.State
	}
	return fmt.Sprint(j.State, " ", *j.ExitCode)
}

func TestLocalJobs(t *testing.T) {
	onBothModes(t, func(t *testing.T, e *live.Env, flags ...string) {
		id := createLocal(e, flags...)
		defer e.Must("destroy", id)
		start := func(script string, flags ...string) string {
			args := append(append([]string{"exec", id, "--detach"}, flags...), "--", "sh", "-c", script)
			return live.Decode[job](e.Must(args...)).Job
		}
		states := func() string { return fmt.Sprint(live.Decode[[]job](e.Must("jobs", id, "--json"))) }
		sleep, count := sleepers(e)

		first := start(`echo "$WORD"; cat f >&2; until [ -e go ]; do sleep 0.05; done
			sh -c 'kill -INT $$; echo deaf'; echo last; exit 3`, "--env", "WORD=out")
		follower := e.Start("logs", id, first, "--follow")
		follower.AwaitOutput("mine")
		cancelled, stopped := start(sleep+" & (setsid "+sleep+" &); wait"), start(sleep)
		live.Eventually(t, "three sleeps", func() bool { return count() == 3 })
		e.Must("cancel", id)
		equal(t, "jobs after a cancel of the execs", states(), "[running running running]")

		equal(t, "the cancelled job", live.Decode[job](e.Must("cancel", id, "--job", cancelled)).String(), "cancelled 130")
		equal(t, "the other job's sleep", count(), 1)
		e.Sh(id, ": >go")
		equal(t, "the log", follower.Wait().Want(0).Stdout, "out\nmine\nlast\n")
		equal(t, "a job that has ended", live.Decode[job](e.Must("cancel", id, "--job", first)).String(), "exited 3")

		loud := start(`echo first; head -c 20000000 /dev/zero; echo last`)
		e.Must("logs", id, loud, "--follow")
		kept := e.Must("logs", id, loud).Stdout
		if len(kept) < 4<<20 || len(kept) > 10<<20 || kept[0] != 0 || !strings.HasSuffix(kept, "last\n") {
			t.Errorf("%d bytes of a long log are kept", len(kept))
		}

		e.Must("logs", id, start("exec "+sleep, "--timeout", "1s"), "--follow")
		live.Eventually(t, "the deadline", func() bool { return count() == 1 })
		e.Must("stop", id)
		equal(t, "sleeps after a stop", count(), 0)
		equal(t, "the jobs", states(), "[exited 3 cancelled 130 cancelled 130 exited 0 timed-out 124]")
		e.Must("logs", id, stopped)
		e.Run("logs", id, "99").Want(1).WantStderr("no job")
	})
}

func TestALocalDeadlineOutlivesUs(t *testing.T) {
	onBothModes(t, func(t *testing.T, e *live.Env, flags ...string) {
		t.Parallel()
		id := createLocal(e, flags...)
		defer e.Must("destroy", id)
		sleep, count := sleepers(e)
		p := e.Start("exec", id, "--timeout", "3s", "--", "sh", "-c", sleep+" & wait")
		live.Eventually(t, "the command", func() bool { return count() == 1 || p.Exited() })
		p.Signal(os.Kill)
		live.Eventually(t, "the deadline", func() bool { return count() == 0 })
	})
}

// Only root can make what its own weaker self cannot remove.
func TestAFailedDestroyFailsAgain(t *testing.T) {
	if os.Getuid() != 0 {
		live.Long(t)
		live.Skip(t, "needs root")
	}
	e := withoutBubblewrap(t)
	e.Need("setpriv")
	failTwice := func(ref string) {
		for range 2 {
			e.Program("setpriv", "--bounding-set=-all", "--inh-caps=-all", live.Binary(t, "sandbox"), "destroy", ref).Run().
				Want(1).WantStderr("INCOMPLETE")
		}
		e.Must("destroy", ref)
	}
	e.Sh(createLocal(e, "--unconfined", "--name", "pet"), "mkdir theirs; touch theirs/f; chown -R 12345 theirs")
	failTwice("pet")

	id := createLocal(e, "--unconfined")
	sleep, count := sleepers(e)
	e.Must("exec", id, "--", "sh", "-c",
		"(until [ -e go ]; do sleep 0.05; done; env -i setsid setpriv --reuid 12345 "+sleep+"; :) >/dev/null 2>&1 &")
	e.Sh(id, ": >go")
	live.Eventually(t, "the other user's process", func() bool { return count() == 1 })
	failTwice(id)
	equal(t, "processes", count(), 0)
}
