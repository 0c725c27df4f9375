package mcp

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

var calls = flag.Int("calls", 1000, "the number of calls that keep one server busy")

// footprint returns the KiB of memory that a process has for itself, and its open descriptors.
func footprint(t *testing.T, pid int) (memory, descriptors int) {
	_, rest, _ := strings.Cut(live.ReadFile(t, fmt.Sprintf("/proc/%d/status", pid)), "RssAnon:")
	_, err := fmt.Sscan(rest, &memory)
	live.Check(t, err)
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	live.Check(t, err)
	return memory, len(open)
}

func TestABusyServerDoesNotGrow(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	m := serve(e)
	m.Finish("create", args{"source": e.Dir})
	const callsInARound = 5
	work := func(n int) {
		for round := range n / callsInARound {
			text := fmt.Sprint("round ", round)
			m.Call("write_file", args{"path": "file", "content": text})
			m.Call("edit_file", args{"path": "file", "oldText": "round", "newText": "turn"})
			reply := m.Call("read_file", args{"path": "file"})
			want(t, reply.Content == fmt.Sprint("turn ", round), reply)
			reply = m.Finish("exec", args{"command": "seq 20000; exit 3"})
			want(t, reply.ExitCode == 3 && reply.Truncated, reply)
			m.Refuses("read_file", args{"path": "missing"}, "missing")
		}
	}
	warmUp := max(*calls/5, 400) // enough to fill the list of ended jobs
	work(warmUp)
	memory, descriptors := footprint(t, m.Cmd.Process.Pid)
	work(*calls - warmUp)
	memoryNow, descriptorsNow := footprint(t, m.Cmd.Process.Pid)
	t.Logf("after %d calls: %d KiB and %d descriptors; after %d: %d KiB and %d", warmUp, memory, descriptors, *calls,
		memoryNow, descriptorsNow)
	if memoryNow > 2*memory || descriptorsNow > descriptors+4 { // the collector alone can double it
		t.Error("the server grew")
	}
}
