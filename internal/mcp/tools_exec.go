package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/sandbox"
)

const (
	// backgroundWait is long enough to show a command that fails at once.
	backgroundWait    = time.Second
	backgroundTimeout = 7 * 24 * time.Hour
)

// commandInput is the arguments of every tool that runs commands.
type commandInput struct {
	inBox
	Env            map[string]string `json:"env,omitempty"`
	TimeoutSeconds float64           `json:"timeoutSeconds,omitempty" jsonschema:"default 1800"`
	waiting
	sized
}

func (in commandInput) command() box.Command {
	cmd := box.Command{Timeout: seconds(in.TimeoutSeconds)}
	for _, name := range slices.Sorted(maps.Keys(in.Env)) {
		cmd.Env = append(cmd.Env, name+"="+in.Env[name])
	}
	return cmd
}

type execInput struct {
	Command    string `json:"command" jsonschema:"shell text, for bash or else sh"`
	Workdir    string `json:"workdir,omitempty" jsonschema:"relative to /work/repo unless absolute"`
	Stdin      string `json:"stdin,omitempty"`
	Background bool   `json:"background,omitempty" jsonschema:"reply at once with a job, as for a server"`
	commandInput
}

func (s *server) exec(ctx context.Context, req *sdk.CallToolRequest, in execInput) (work, error) {
	b, err := s.find(in.inBox)
	if err != nil {
		return work{}, err
	}
	cmd := in.command()
	cmd.Dir, cmd.Tools, cmd.AllowTools = in.Workdir, s.Tools, s.AllowTools
	if in.Stdin != "" {
		cmd.Stdin = strings.NewReader(in.Stdin)
	}
	if in.Background {
		cmd.Timeout = cmp.Or(cmd.Timeout, backgroundTimeout)
	}
	j := &job{what: in.Command, box: b.Box, isCommand: true, background: in.Background, phase: "Running the command"}
	j.do = func(ctx context.Context) (work, error) {
		cmd.Argv = []string{b.shell(ctx), "-c", "--", in.Command}
		cmd.Stdout, cmd.Stderr = &plainWriter{w: j.stdout}, &plainWriter{w: j.stderr}
		result, err := b.Exec(ctx, cmd)
		return workOf(ctx, result), err
	}
	return s.jobs.run(ctx, req, j, in.waiting, in.budget())
}

// shell is bash where the image has it, since that is what models write. Asking
// once spares each command a process.
func (b *ownBox) shell(ctx context.Context) string {
	if known := b.knownShell.Load(); known != nil {
		return *known
	}
	shell := "sh"
	probe, err := b.Exec(ctx, box.Command{Argv: []string{"sh", "-c", "command -v bash"}})
	if err == nil && probe.KilledBy == "" {
		if probe.ExitCode == 0 {
			shell = "bash"
		}
		b.knownShell.Store(&shell)
	}
	return shell
}

// workOf takes the context that the command ran in.
func workOf(ctx context.Context, r box.Result) work {
	if r.KilledBy == dockerexec.Abort && errors.Is(context.Cause(ctx), errOverflow) {
		r.KilledBy, r.ExitCode, r.Notice = dockerexec.Overflow, dockerexec.Overflow.ExitCode(), ""
	}
	took := r.Duration.Milliseconds()
	w := work{ExitCode: &r.ExitCode, DurationMs: &took, Events: r.Events(), ToolCalls: r.ToolCalls}
	if r.Notice != "" {
		w.Notes = []string{r.Notice}
	}
	return w
}

type jobInput struct {
	Job string `json:"job"`
	// A job is known without its box, but models give what they have.
	ID string `json:"id,omitempty"`
	waiting
	sized
}

func (s *server) wait(ctx context.Context, req *sdk.CallToolRequest, in jobInput) (work, error) {
	j, err := s.jobs.find(in.Job)
	if err != nil {
		return work{}, err
	}
	return j.reply(ctx, req, in.patience(replyTime), in.budget())
}

func (s *server) cancel(ctx context.Context, req *sdk.CallToolRequest, in jobInput) (work, error) {
	j, err := s.jobs.find(in.Job)
	if err != nil {
		return work{}, err
	}
	j.cancel(nil)
	w, err := j.reply(ctx, req, in.patience(replyTime), in.budget())
	if errors.Is(err, context.Canceled) && !errors.Is(err, box.ErrIncomplete) && ctx.Err() == nil {
		return work{Job: j.id, Events: sandbox.Events{Aborted: true}}, nil // a create or a fork, which has cleaned up
	}
	return w, err
}

type jobsInput struct {
	ID string `json:"id,omitempty" jsonschema:"only this sandbox's jobs"`
	sized
}

type jobListing struct {
	Jobs []listedJob `json:"jobs"`
	More int         `json:"more,omitempty"` // how many older ones did not fit
}

type listedJob struct {
	Job      string `json:"job"`
	ID       string `json:"id,omitempty"` // the sandbox
	Command  string `json:"command"`
	Running  bool   `json:"running"`
	ExitCode *int   `json:"exitCode,omitempty"`
}

func (s *server) listJobs(_ context.Context, _ *sdk.CallToolRequest, in jobsInput) (jobListing, error) {
	if in.ID != "" {
		if _, err := s.lookUp(inBox{in.ID}); err != nil {
			return jobListing{}, err
		}
	}
	rows := []listedJob{}
	for _, j := range slices.Backward(s.jobs.list()) {
		j.handedOut.Store(true)
		row := listedJob{Job: j.id, Command: fmt.Sprintf("%.80s", j.what), Running: !j.ended()}
		if j.box != nil {
			row.ID = j.box.ID
		}
		if !row.Running && j.err == nil {
			row.ExitCode = j.result.ExitCode
		}
		if in.ID == "" || in.ID == row.ID {
			rows = append(rows, row)
		}
	}
	return fit(in.budget(), func(room int) jobListing {
		const leastRow = 60
		shown := min(len(rows), room/leastRow)
		return jobListing{Jobs: rows[:shown], More: len(rows) - shown}
	}), nil
}
