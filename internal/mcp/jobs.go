package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/text"
)

const (
	maxRunning   = 256
	maxEnded     = 64 // how many are remembered
	progressTime = 2 * time.Second
)

// A job is work that may outlast the call that began it.
type job struct {
	id, what   string
	box        *box.Box // nil for a create
	isCommand  bool
	do         func(ctx context.Context) (work, error)
	background bool        // no call's cancel ends it
	handedOut  atomic.Bool // a reply has named it
	began      time.Time
	cancel     context.CancelCauseFunc
	done       chan struct{}
	changed    chan struct{} // the phase has

	stdout, stderr *output // nil unless it is a command

	mu    sync.Mutex
	phase string

	// Set before done is closed.
	result work
	err    error
}

func (j *job) ended() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

func (j *job) setPhase(phase string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.phase = fmt.Sprintf("%.200s", text.Line(text.Mask(phase)))
	select {
	case j.changed <- struct{}{}:
	default:
	}
}

func (j *job) currentPhase() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.phase
}

// jobs are a server's jobs, oldest first.
type jobs struct {
	ctx     context.Context
	cancel  context.CancelFunc
	working sync.WaitGroup
	reword  func(messages []string) []string

	mu   sync.Mutex
	all  []*job
	made int
}

func newJobs(ctx context.Context, reword func([]string) []string) *jobs {
	ctx, cancel := context.WithCancel(ctx)
	return &jobs{ctx: ctx, cancel: cancel, reword: reword}
}

// close ends every job, and waits for them.
func (js *jobs) close() {
	js.cancel()
	js.working.Wait()
}

// start completes j, with outputs if it is a command, and begins its work.
func (js *jobs) start(j *job) error {
	js.mu.Lock()
	defer js.mu.Unlock()
	ended := slices.DeleteFunc(slices.Clone(js.all), func(j *job) bool { return !j.ended() })
	if len(js.all)-len(ended) >= maxRunning {
		return fmt.Errorf("%d jobs are running, which is the limit; end one with sandbox_cancel", maxRunning)
	}
	// A job whose handle was given out is the last to be forgotten.
	if len(ended) >= maxEnded {
		oldest := ended[max(0, slices.IndexFunc(ended, func(j *job) bool { return !j.handedOut.Load() }))]
		js.all = slices.DeleteFunc(js.all, func(j *job) bool { return j == oldest })
	}
	js.made++
	ctx, cancel := context.WithCancelCause(js.ctx)
	j.id, j.began, j.cancel = fmt.Sprint("job-", js.made), time.Now(), cancel
	j.done, j.changed = make(chan struct{}), make(chan struct{}, 1)
	if j.isCommand {
		j.stdout = newOutput(js.ctx, j.box, j.id+".stdout", cancel)
		j.stderr = newOutput(js.ctx, j.box, j.id+".stderr", cancel)
	}
	j.handedOut.Store(j.background)
	js.all = append(js.all, j)
	js.working.Go(func() {
		defer close(j.done)
		defer cancel(nil)
		j.result, j.err = j.do(ctx)
		j.result.Notes, j.result.Hints = js.reword(j.result.Notes), js.reword(j.result.Hints)
		j.do = nil // it holds the input, and the job is remembered
	})
	return nil
}

// list returns the jobs that a model can know of, which are those that have had a handle.
func (js *jobs) list() []*job {
	js.mu.Lock()
	defer js.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(js.all), func(j *job) bool { return j.ended() && !j.handedOut.Load() })
}

func (js *jobs) find(id string) (*job, error) {
	var known []string
	for _, j := range js.list() {
		if j.id == id {
			return j, nil
		}
		known = append(known, j.id)
	}
	if known == nil {
		return nil, errors.New("there are no jobs")
	}
	return nil, fmt.Errorf("there is no job %.80q; these exist: %s", id, strings.Join(known, ", "))
}

// await waits for j to end, for at most patience, and sends progress meanwhile.
// A cancel of the call ends the job too, unless it is in the background.
func (j *job) await(ctx context.Context, req *sdk.CallToolRequest, patience time.Duration) error {
	deadline, tick := time.After(patience), time.Tick(progressTime)
	token := req.Params.GetProgressToken()
	for step := 1.0; ; step++ {
		select {
		case <-j.done:
			return nil
		case <-deadline:
			j.handedOut.Store(true)
			return nil
		case <-ctx.Done():
			if !j.background {
				j.cancel(nil)
			}
			return context.Cause(ctx)
		case <-tick:
		case <-j.changed:
		}
		if token != nil {
			message := fmt.Sprintf("%s (%s)", j.currentPhase(), time.Since(j.began).Round(time.Second))
			news := &sdk.ProgressNotificationParams{ProgressToken: token, Progress: step, Message: message}
			_ = req.Session.NotifyProgress(ctx, news) // a client that has gone shows as the end of ctx
		}
	}
}
