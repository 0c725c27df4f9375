package conformance

import (
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
)

// longSleep is ten minutes or so, in a spelling that no other test is using:
// some providers share this machine's process list.
func longSleep() string { return "600." + strconv.Itoa(rand.IntN(1e9)) }

func testCancel(t *testing.T, b box) {
	b.Must("cancel", b.id) // with nothing running
	b.sh("echo earlier >earlier.txt")
	seconds := longSleep()
	p := b.startMarked("cancelled", "sleep "+seconds+"; echo too late >>cancelled")
	b.Must("cancel", b.id, "--reason", "user pressed stop")
	r := ended(t, p.Wait(), 130, "aborted")
	want(t, "the output so far", r.Stdout, "so far\n")
	if !strings.Contains(r.Stderr, "ca-sandbox: ") {
		t.Errorf("stderr does not say what became of the command: %q", r.Stderr)
	}
	want(t, "files in the next turn", b.sh("cat earlier.txt cancelled"), "earlier\nran")
	b.wantGone(seconds)
}

// A process that outlives its child, or the writer of its pipe, by a moment takes
// its next step or exits 0. Many of them make such a moment likely.
func testNoFurtherStep(t *testing.T, b box) {
	const waiter = `setsid sh -c 'sleep 600 | { echo >>waiting; cat; echo late >>late; }; echo late >>late' & `
	const waiters = 30
	verbs := []string{"cancel"}
	if b.stops {
		verbs = append(verbs, "stop")
	}
	for _, verb := range verbs {
		b.sh(": >waiting; : >late")
		p := b.script(strings.Repeat(waiter, waiters) + "wait").Start()
		p.Await("the waiters", func() bool { return len(b.Exec(b.id, "cat", "waiting").Stdout) == waiters })
		b.Must(verb, b.id)
		ended(t, p.Wait(), 130, "aborted")
		want(t, "steps taken after "+verb, b.sh("cat late"), "")
	}
}

func testSignal(t *testing.T, b box) {
	seconds := longSleep()
	p := b.startMarked("signalled", "sleep "+seconds)
	p.Signal(os.Interrupt)
	ended(t, p.Wait(), 130, "aborted")
	want(t, "runs", b.sh("cat signalled"), "ran")
	b.wantGone(seconds)
}

func testTimeout(t *testing.T, b box) {
	seconds := longSleep()
	const sleepers = `sleep N & (trap '' TERM; sleep N) & (setsid sleep N &); env -i sleep N`
	script := "echo line; echo ran >>timed; " + strings.ReplaceAll(sleepers, " N", " "+seconds)
	// On a busy machine a short deadline can pass before the command starts.
	for limit := 2; b.Exec(b.id, "test", "-e", "timed").ExitCode != 0; limit *= 2 {
		r := ended(t, b.script(script, "--timeout", strconv.Itoa(limit)+"s").Run(), 124, "timedOut")
		if r.Stdout != "line\n" {
			b.sh("test ! -e timed")
		}
	}
	want(t, "runs", b.sh("cat timed"), "ran")
	b.wantGone(seconds)
}

func testOverflow(t *testing.T, b box) {
	seconds := longSleep()
	r := ended(t, b.script("echo ran >>flooded; yes 0123456789abcdef; sleep "+seconds).Run(), 1, "overflowed")
	if !r.Truncated || !strings.HasPrefix(r.Stdout, "0123456789abcdef\n") {
		t.Errorf("want the start of the output, marked as truncated; got %.40q", r.Stdout)
	}
	want(t, "runs", b.sh("cat flooded"), "ran")
	b.wantGone(seconds)
}

func testNextTurn(t *testing.T, b box) {
	p := b.startMarked("spared", "until [ -e go-on ]; do sleep 0.1; done; echo done")
	b.Must("cancel", b.id, "--reason", "cancelled-for-next-turn")
	b.sh(": >go-on")
	want(t, "stdout", ended(t, p.Wait(), 0, "").Stdout, "so far\ndone\n")
}

func testKillOne(t *testing.T, b box) {
	bystander := b.startMarked("bystander", "until [ -e finish ]; do sleep 0.1; done")
	for name, flags := range map[string][]string{"by-default": nil, "as-asked": {"--on-cancel", "kill"}} {
		seconds := longSleep()
		victim := b.startMarked(name, "sleep "+seconds+" & wait", flags...)
		victim.Signal(os.Interrupt)
		ended(t, victim.Wait(), 130, "aborted")
		b.wantGone(seconds)
	}
	b.sh(": >finish")
	ended(t, bystander.Wait(), 0, "")
}
