package mcp

import (
	"context"
	"fmt"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// work is the reply of every tool that runs as a job. Its keys are those of the
// command line's create and exec.
type work struct {
	ID      string `json:"id,omitempty"`      // the sandbox
	Running bool   `json:"running,omitempty"` // the work goes on; pass job to sandbox_wait
	Job     string `json:"job,omitempty"`
	Phase   string `json:"phase,omitempty"` // what a running job is doing

	Status string   `json:"status,omitempty"`
	Failed []string `json:"failed,omitempty"` // the tests' names, as many as fit

	Runtimes  []string `json:"runtimes,omitempty"`
	Installed []string `json:"installed,omitempty"` // the commands that did it
	Tests     []string `json:"tests,omitempty"`     // those that sandbox_test will run

	Image     string   `json:"image,omitempty"`
	Destroyed bool     `json:"destroyed,omitempty"`
	Notes     []string `json:"notes,omitempty"`

	Discarded     []string `json:"discarded,omitzero"`
	MoreDiscarded int      `json:"moreDiscarded,omitempty"` // how many did not fit

	Suites []suite  `json:"suites,omitempty"`
	Hints  []string `json:"hints,omitempty"`

	Counts      *box.Counts   `json:"counts,omitempty"`      // of all the tests
	LeftOut     []box.LeftOut `json:"leftOut,omitempty"`     // tests that exist and were not run
	MoreLeftOut int           `json:"moreLeftOut,omitempty"` // how many did not fit
	Source      string        `json:"source,omitempty"`
	Commit      string        `json:"commit,omitempty"`
	Hit         bool          `json:"hit,omitempty"` // the dependencies came from the cache

	ExitCode   *int    `json:"exitCode,omitempty"`
	Stdout     *string `json:"stdout,omitempty"`
	Stderr     *string `json:"stderr,omitempty"`
	DurationMs *int64  `json:"durationMs,omitempty"`
	Truncated  *bool   `json:"truncated,omitempty"` // the middle of a stream was cut
	StdoutFile string  `json:"stdoutFile,omitempty"`
	StderrFile string  `json:"stderrFile,omitempty"`
	sandbox.Events

	ToolCalls     []box.ToolCall `json:"toolCalls,omitempty"`     // the MCP calls that the command made
	MoreToolCalls int            `json:"moreToolCalls,omitempty"` // how many later ones did not fit
}

// waiting is the argument of every tool that runs as a job.
type waiting struct {
	WaitSeconds *float64 `json:"waitSeconds,omitempty"`
}

func (in waiting) patience(unset time.Duration) time.Duration {
	if in.WaitSeconds == nil {
		return unset
	}
	return seconds(*in.WaitSeconds)
}

// seconds keeps a model's number within a year.
func seconds(n float64) time.Duration {
	return time.Duration(min(max(n, 0), 365*24*3600) * float64(time.Second))
}

// run starts j, and replies with how it stands.
func (js *jobs) run(ctx context.Context, req *sdk.CallToolRequest, j *job, in waiting, budget int) (work, error) {
	if err := js.start(j); err != nil {
		return work{}, err
	}
	if j.background {
		return j.reply(ctx, req, in.patience(backgroundWait), budget)
	}
	return j.reply(ctx, req, in.patience(replyTime), budget)
}

// reply waits for j, and tells how it stands.
func (j *job) reply(ctx context.Context, req *sdk.CallToolRequest, patience time.Duration, budget int) (work, error) {
	due := time.Now().Add(max(patience, replyTime) + saveTime)
	if err := j.await(ctx, req, patience); err != nil {
		return work{}, err
	}
	w := work{Running: true, Phase: j.currentPhase()}
	if j.ended() {
		if w = j.result; j.err != nil {
			return work{}, j.err
		}
	}
	if j.handedOut.Load() {
		w.Job = j.id
	}
	if w.ID == "" && j.box != nil {
		w.ID = j.box.ID
	}
	if j.stdout == nil {
		return fit(budget, w.withLists), nil
	}
	stdout, stderr := j.stdout.view(), j.stderr.view()
	w = fit(budget, func(room int) work {
		// Each stream may take what the other leaves.
		out, outCut := stdout.within(room - int(min(stderr.total, int64(room/2))))
		err, errCut := stderr.within(room - int(min(stdout.total, int64(room/2))))
		fitted, cut := w.withLists(room/4), outCut || errCut || w.Overflowed
		fitted.Stdout, fitted.Stderr, fitted.Truncated = &out, &err, &cut
		if outCut {
			fitted.StdoutFile = j.stdout.file
		}
		if errCut {
			fitted.StderrFile = j.stderr.file
		}
		return fitted
	})
	if w.StdoutFile != "" {
		w.StdoutFile = j.stdout.saveBy(due)
	}
	if w.StderrFile != "" {
		w.StderrFile = j.stderr.saveBy(due)
	}
	return w, nil
}

// withLists cuts what else in w a repository can make long.
func (w work) withLists(room int) work {
	shown := min(len(w.ToolCalls), room/100)
	w.ToolCalls, w.MoreToolCalls = w.ToolCalls[:shown], len(w.ToolCalls)-shown
	w.Notes, w.DeniedHosts, w.Hints = firstOf(w.Notes, room), firstOf(w.DeniedHosts, room), firstOf(w.Hints, room)
	w.Runtimes, w.Installed, w.Tests = firstOf(w.Runtimes, room/4), firstOf(w.Installed, room/4), firstOf(w.Tests, room/4)
	w.Failed = firstOf(w.Failed, 2*room)
	w.CancelReason = shorten(w.CancelReason, room)
	return w.withTests(room)
}

func firstOf(lines []string, room int) (kept []string) {
	for i, line := range lines {
		if room <= 0 {
			return append(kept, fmt.Sprintf("and %d more", len(lines)-i))
		}
		kept, room = append(kept, shorten(line, room)), room-len(line)
	}
	return kept
}
