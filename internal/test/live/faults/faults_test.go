package faults

import (
	"os"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// A fault is one way for a run to go wrong.
type fault struct {
	name string
	// hook is shell text that the docker shim runs at the chosen call.
	hook string
	// drive runs the process to its end. Without it the process just runs.
	drive func(*trial, *live.Process)
	// codes are the exits that it may cause, besides success and 1.
	codes []int
	// fatal means that the binary cannot clean up, so one prune may.
	fatal bool
	// deaf means that nobody reads the binary's stdout.
	deaf bool
}

// loseReply lets the engine do the work. A call that is a conversation keeps
// what it takes to get that far: an exec its first line, and a job all but its exit code.
const loseReply = `case "$1 $2" in
"exec "*) "$real" "$@" 2>&1 >>"$dir/lost" | { IFS= read -r line && printf '%s\n' "$line" >&2; cat >>"$dir/lost"; } ;;
"start --attach") "$real" "$@" ;;
*) "$real" "$@" >"$dir/lost" 2>&1 ;;
esac
echo "error during connect: unexpected EOF" >&2
exit 1`

var noFault = fault{name: "no fault"}

var faults = []fault{
	{name: "a call fails", hook: `echo "Error response from daemon: injected failure" >&2; exit 1`},
	{name: "a reply is lost", hook: loseReply, codes: []int{124}}, // a session waits for its greeting
	{
		name: "a call hangs", hook: `until [ -e "$dir/release" ] || [ ! -d "$dir" ]; do sleep 0.05; done`,
		drive: interruptTheHang, codes: []int{130},
	},
	{name: "SIGINT", drive: signalWith(syscall.SIGINT), codes: []int{130}},
	{name: "SIGTERM", drive: signalWith(syscall.SIGTERM), codes: []int{143}},
	{name: "SIGKILL", drive: signalWith(syscall.SIGKILL), codes: []int{-1}, fatal: true},
	{name: "stdout is closed", drive: closeStdout, codes: []int{141}, deaf: true},
	{name: "the engine goes away", drive: cutTheEngine, fatal: true},
}

// awaitMoment returns at the planned moment, or when the process ends first.
func (t *trial) awaitMoment(p *live.Process) {
	live.Eventually(t.T, "the planned call", func() bool { return p.Exited() || len(t.shim.Calls()) >= t.plan.call })
	waitAtMost(p, t.plan.offset)
}

func waitAtMost(p *live.Process, limit time.Duration) {
	select {
	case <-p.Done():
	case <-time.After(limit):
	}
}

func signalWith(signal syscall.Signal) func(*trial, *live.Process) {
	return func(t *trial, p *live.Process) {
		t.awaitMoment(p.Start())
		p.SignalGroup(signal)
	}
}

// interruptTheHang does what a user would, as the deadlines are minutes long.
// A call that a signal does not end, such as a teardown's, then arrives late.
func interruptTheHang(t *trial, p *live.Process) {
	signalWith(syscall.SIGINT)(t, p)
	waitAtMost(p, 1500*time.Millisecond)
	live.Write(t.T, t.shim.Dir, live.Files{"release": ""})
}

func closeStdout(t *trial, p *live.Process) {
	reader, writer, err := os.Pipe()
	live.Check(t.T, err)
	defer writer.Close()
	live.Check(t.T, reader.Close())
	p.Cmd.Stdout = writer
	p.Start()
}

// cutTheEngine has it come back either while the binary runs or after it has given up.
func cutTheEngine(t *trial, p *live.Process) {
	relay := startRelay(t.Env)
	p.Cmd.Env = append(p.Cmd.Env, "DOCKER_HOST="+relay.address())
	t.awaitMoment(p.Start())
	relay.cut()
	waitAtMost(p, 5*t.plan.offset)
	relay.listen()
	p.Wait()
	relay.settle()
}
