package lifecycle

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func wantStopNotice(t *testing.T, result live.Exec, box live.Box, after string) {
	t.Helper()
	notice := "ca-sandbox: stopped container " + box.ContainerID + " after " + after + "."
	if !strings.HasSuffix(strings.TrimSpace(result.Stderr), notice) {
		t.Errorf("stderr ends in %q, want %q", result.Stderr[max(0, len(result.Stderr)-200):], notice)
	}
}

// threeChildren are as hard to end as a guest can make them. Each would write
// a marker once the test lets it.
const threeChildren = `
	child='until [ -e release ]; do sleep 0.1; done; : >marker'
	sh -c "$child" stubborn-child &
	sh -c "trap '' TERM; $child" stubborn-child &
	setsid sh -c "$child" stubborn-child &
	echo started`

func wantNoChild(t *testing.T, e *live.Env, box live.Box) {
	t.Helper()
	e.Sh(box.ID, ": >release")
	if running := processes(e, box); strings.Contains(running, "stubborn-child") {
		t.Errorf("a child lives on:\n%s", running)
	}
	equal(t, "files", e.Sh(box.ID, "ls marker release 2>/dev/null || :"), "release")
}

func TestATimeoutEndsEveryChild(t *testing.T) {
	for _, mode := range []string{"stop", "kill"} {
		t.Run(mode, func(t *testing.T) {
			e, box := newBox(t)
			var result live.Exec
			// A busy engine can take longer than the deadline just to start the script.
			for seconds := 1; result.Stdout == "" && seconds < 100; seconds *= 3 {
				result = run(e, box, 124, threeChildren+"; wait", "--timeout", strconv.Itoa(seconds)+"s", "--on-cancel", mode)
			}
			equal(t, "stdout", result.Stdout, "started\n")
			equal(t, "cause", causes(result), "timedOut")
			equal(t, "running", isRunning(e, box), mode == "kill")
			if mode == "stop" {
				wantStopNotice(t, result, box, "the exec deadline")
			}
			wantNoChild(t, e, box)
		})
	}
}

func TestASignalStopsTheBoxAndTheNextUseStartsIt(t *testing.T) {
	live.Quick(t)
	e, box := newBox(t)
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143, syscall.SIGHUP: 129} {
		p := startScript(e, box, `echo ran >>runs; yes | head -c 2000000 >&2`, "sleep 600")
		p.SignalGroup(signal)
		result := live.Decode[live.Exec](p.Wait().Want(code).WantStderr("ca-sandbox: cancelling"))
		equal(t, "cause", causes(result), "aborted")
		wantStopNotice(t, result, box, "cancellation")
		equal(t, "running", isRunning(e, box), false)
	}
	equal(t, "runs", e.Sh(box.ID, "wc -l <runs"), "3")
}

func TestDestroyAfterAnAbort(t *testing.T) {
	e, box := newBox(t)
	p := startScript(e, box, "", "sleep 600")
	p.Signal(syscall.SIGINT)
	p.Wait().Want(130)
	e.Must("destroy", box.ID)
	e.WantNothingLeft()
}

func TestKillOnCancelSparesOtherCommands(t *testing.T) {
	e, box := newBox(t)
	first := startScript(e, box, threeChildren, `while :; do echo >>first; sleep 0.05; done`, "--on-cancel=kill")
	second := startScript(e, box, "", `until [ -e done ]; do echo >>second; sleep 0.05; done`)
	first.Signal(syscall.SIGINT)
	equal(t, "cause", causes(live.Decode[live.Exec](first.Wait().Want(130))), "aborted")

	lines := e.Sh(box.ID, "cat first | wc -l")
	e.Sh(box.ID, `: >second; until [ $(wc -l <second) -gt 5 ]; do sleep 0.05; done`)
	equal(t, "lines of the first", e.Sh(box.ID, "cat first | wc -l"), lines)
	wantNoChild(t, e, box)
	e.Sh(box.ID, ": >done")
	second.Wait().Want(0)
}

// Each victim leaves a daemon that has neither its session, its variables nor its parent.
func TestACommandEndsAloneWhileOtherWorkRuns(t *testing.T) {
	const daemon = `(setsid env -i /bin/sh -c 'sleep 600; :' %s >/dev/null 2>&1 &)`
	for name, start := range map[string]func(*live.Env, live.Box){
		"a job": func(e *live.Env, box live.Box) {
			e.Must("exec", box.ID, "--detach", "--", "sh", "-c", "sleep 600; :", "other-work")
		},
		"a daemon": func(e *live.Env, box live.Box) { e.Sh(box.ID, fmt.Sprintf(daemon, "other-work")) },
		"a shell": func(e *live.Env, box live.Box) {
			p := e.Command("shell", box.ID)
			converse(e.T.(*testing.T), p, p.StartOnTerminal(), "sh -c 'echo $((6 * 7))nd; sleep 600; :' other-work\n", "42nd")
		},
	} {
		t.Run(name, func(t *testing.T) {
			e, box := newBox(t)
			p := startScript(e, box, ": >/tmp/scratch;"+fmt.Sprintf(daemon, "stubborn-child")+threeChildren, "sleep 600")
			start(e, box)
			p.Signal(syscall.SIGINT)
			p.Wait().Want(130).WantStdout("killed the command's processes after cancellation")
			e.Run("exec", box.ID, "--timeout", "1s", "--", "sleep", "600").Want(124).WantStdout("killed the command's")
			wantNoChild(t, e, box)
			e.Sh(box.ID, "test -e /tmp/scratch")
			equal(t, "the other work runs", strings.Contains(processes(e, box), "other-work"), true)

			e.Run("exec", box.ID, "--timeout", "1s", "--on-cancel", "stop", "--", "sleep", "600").Want(124)
			equal(t, "running", isRunning(e, box), false)
		})
	}
}

func TestCancelFromAnotherProcess(t *testing.T) {
	e, box := newBox(t)
	cancel := func(flags ...string) {
		t.Helper()
		equal(t, "id", live.Decode[live.Box](e.Must(append([]string{"cancel", box.ID}, flags...)...)).ID, box.ID)
	}
	cancel()
	equal(t, "running after an idle cancel", isRunning(e, box), true)

	turns := []*live.Process{
		startScript(e, box, "echo ran >>runs; echo so far; : >/tmp/scratch", "sleep 600"),
		startScript(e, box, "echo ran >>runs; echo so far", "sleep 600"),
	}
	cancel("--reason", "cancelled-for-next-turn")
	equal(t, "commands after a cancel for the next turn", strings.Count("\n"+processes(e, box), "\nsleep 600"), 2)

	cancel("--reason", "the user left")
	for _, turn := range turns {
		result := live.Decode[live.Exec](turn.Wait().Want(130))
		equal(t, "cause", causes(result), "aborted")
		equal(t, "stdout", result.Stdout, "so far\n")
	}
	equal(t, "the next turn", e.Sh(box.ID, "wc -l <runs; test ! -e /tmp/scratch"), "2")
	equal(t, "a command lives on", strings.Contains(processes(e, box), "sleep 600"), false)
}

func TestCancelEndsACommandWhoseClientWasKilled(t *testing.T) {
	e, box := newBox(t)
	p := startScript(e, box, "", "sleep 600")
	p.Signal(syscall.SIGKILL)
	p.Wait()
	e.Must("cancel", box.ID)
	equal(t, "the command lives on", strings.Contains(processes(e, box), "sleep 600"), false)
}

func TestCancelLeavesACopyAlone(t *testing.T) {
	e, box := newBox(t)
	e.Sh(box.ID, "head -c 20000000 /dev/zero >big")
	p := e.Program("sh", "-c", `"$0" cp "$1:big" - | { head -c 1 >/dev/null; echo copying; until [ -e go-on ]; do `+
		`sleep 0.05; done; wc -c; }`,
		live.Binary(t, "sandbox"), box.ID).Start()
	p.AwaitOutput("copying")
	cancel := e.Start("cancel", box.ID)
	live.Write(t, e.Dir, live.Files{"go-on": ""})
	cancel.Wait().Want(0)
	result := p.Wait().Want(0).WantStdout("\n2000")
	equal(t, "stderr", result.Stderr, "")
}

func TestStopAndStart(t *testing.T) {
	e, box := newBox(t)
	e.Sh(box.ID, "echo kept >file; : >/tmp/scratch; sleep 600 >/dev/null 2>&1 &")
	for _, step := range []string{"stop", "stop", "start", "start"} {
		e.Must(step, box.ID)
		equal(t, "running after "+step, isRunning(e, box), step == "start")
	}
	equal(t, "files", e.Sh(box.ID, "cat file; test ! -e /tmp/scratch"), "kept")
	equal(t, "a process lives on", strings.Contains(processes(e, box), "sleep 600"), false)
}
