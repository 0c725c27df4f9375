package local

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
)

const forever = 100 * 365 * 24 * time.Hour

// nearOverflow is more than the runner reads from both streams at once.
const nearOverflow = 256 << 10

// supervise runs call, and returns its tree with its result. The runner's kill
// cuts children from their parents, so the tree is traced just before one: at
// the cancel, at the deadline, and when an overflow is near.
func supervise(ctx context.Context, runner dockerexec.Runner, call dockerexec.Command, mark string, started func(first identity)) (dockerexec.Result, tree) {
	var mu sync.Mutex
	own := tree{mark: mark}
	trace := func() {
		mu.Lock()
		defer mu.Unlock()
		members, _ := own.members() // a failure shows again at the kill
		own.roots = append(own.roots, members...)
	}
	call.OnStart = func(pid int) {
		first, _ := lookUp(pid)
		mu.Lock()
		own.roots, own.session = []identity{first.identity}, pid
		mu.Unlock()
		started(first.identity)
	}
	if call.MaxBytes != dockerexec.Unlimited {
		left, trip := new(atomic.Int64), sync.OnceFunc(trace)
		left.Store(call.MaxBytes - nearOverflow)
		call.Stdout, call.Stderr = tripwire{call.Stdout, left, trip}, tripwire{call.Stderr, left, trip}
	}

	limited, release := context.WithTimeoutCause(ctx, call.Timeout, dockerexec.ErrTimeout)
	defer release()
	traced, end := context.WithCancelCause(context.WithoutCancel(ctx))
	defer end(nil)
	interrupt := func() {
		trace()
		end(context.Cause(limited))
	}
	if limited.Err() != nil {
		interrupt()
	}
	defer context.AfterFunc(limited, interrupt)()
	call.Timeout = forever
	result := runner.Run(traced, call)

	mu.Lock()
	defer mu.Unlock()
	return result, own
}

// A tripwire calls trip once it has passed on more than left bytes.
type tripwire struct {
	w    io.Writer
	left *atomic.Int64
	trip func()
}

func (t tripwire) Write(p []byte) (int, error) {
	if t.left.Add(-int64(len(p))) < 0 {
		t.trip()
	}
	return t.w.Write(p)
}
