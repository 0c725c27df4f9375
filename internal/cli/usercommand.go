package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/inflight"
	"github.com/sandbox/sandbox/internal/interrupt"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/shell"
)

// commandOptions are the flags of whatever runs a user's command, and the
// output that it has given.
type commandOptions struct {
	sandbox.ExecRequest
	stdin, stream, tail bool
	keepBytes           *int64

	stdout, stderr *capture
}

// inputFlags say how the command is run.
func (o *commandOptions) inputFlags() []flag {
	return []flag{
		valueFlag("timeout", "DURATION", &o.Timeout, parseDuration, "the command's deadline, such as 90s (default 30m)"),
		{name: "env", placeholder: "NAME[=VALUE]", usage: "set a variable, or pass ours on; repeatable", set: o.addEnv},
		textFlag("workdir", "DIR", &o.Workdir, "the command's working directory"),
		switchFlag("stdin", &o.stdin, "pass our standard input to the command"),
	}
}

// outputFlags say what becomes of its output.
func (o *commandOptions) outputFlags() []flag {
	size := func(value string) (*int64, error) {
		n, err := sizeFrom(0, "a size, such as 4096 or 2m")(value)
		return &n, err
	}
	return []flag{
		switchFlag("stream", &o.stream, "print the output raw and live, instead of JSON"),
		valueFlag("max-bytes", "SIZE", &o.keepBytes, size, "how much of each stream the JSON keeps (default 1m)"),
		choiceFlag("keep", []string{"head", "tail"}, func(end string) { o.tail = end == "tail" }, "which end of a longer stream it keeps (default head)"),
	}
}

// addEnv's errors never show a value, which may be a secret.
func (o *commandOptions) addEnv(pair string) error {
	name, value, given := strings.Cut(pair, "=")
	if !shell.IsName(name) {
		return sandbox.Usagef("--env wants NAME or NAME=VALUE, with a name of letters, digits and '_'")
	}
	if !given {
		if value, given = os.LookupEnv(name); !given {
			return sandbox.Usagef("--env %s: that variable is not set", name)
		}
	}
	o.Env = append(o.Env, name+"="+value)
	return nil
}

// request completes the ExecRequest from the flags.
func (o *commandOptions) request(s *session) (sandbox.ExecRequest, error) {
	req := o.ExecRequest
	req.Timeout = cmp.Or(req.Timeout, sandbox.DefaultExecTimeout)
	if o.stdin {
		req.Stdin = os.Stdin
	}
	if o.stream {
		if o.keepBytes != nil || o.tail {
			return req, sandbox.Usagef("--stream keeps all output, so it takes neither --max-bytes nor --keep")
		}
		req.Stdout, req.Stderr, req.MaxBytes = os.Stdout, os.Stderr, dockerexec.Unlimited
		return req, nil
	}
	limit := int(min(*cmp.Or(o.keepBytes, &s.keepBytes), dockerexec.ExecMaxBytes))
	o.stdout, o.stderr = &capture{limit: limit, tail: o.tail}, &capture{limit: limit, tail: o.tail}
	req.Stdout, req.Stderr, req.MaxBytes = o.stdout, o.stderr, dockerexec.ExecMaxBytes
	return req, nil
}

// execResult is the JSON of a command. The keys after truncated appear only
// when their event happened.
type execResult struct {
	ID              string   `json:"id"`
	ExitCode        int      `json:"exitCode"`
	Stdout          string   `json:"stdout"`
	Stderr          string   `json:"stderr"`
	DurationMs      int64    `json:"durationMs"`
	Truncated       bool     `json:"truncated"`
	TimedOut        bool     `json:"timedOut,omitempty"`
	Aborted         bool     `json:"aborted,omitempty"`
	Overflowed      bool     `json:"overflowed,omitempty"`
	OOMKilled       bool     `json:"oomKilled,omitempty"`
	CancelReason    string   `json:"cancelReason,omitempty"`
	DeniedHosts     []string `json:"deniedHosts,omitempty"`
	DockerIsolation *bool    `json:"dockerIsolation,omitempty"`
}

// A finished command is one that has an outcome.
type finished struct {
	sandbox.Outcome
	id              string
	duration        time.Duration
	cancelReason    string
	dockerIsolation *bool // only for `run`
}

// exec runs a command where `sandbox cancel` can reach it.
func (t target) exec(ctx context.Context, req sandbox.ExecRequest) (finished, error) {
	ctx, leave := inflight.Enter(ctx, t.env, t.id, t.namespace)
	defer leave()
	req.ID = t.id
	began := time.Now()
	outcome, err := t.Exec(ctx, req)
	f := finished{Outcome: outcome, id: t.id, duration: time.Since(began)}
	if cancelled := (*inflight.Cancelled)(nil); errors.As(context.Cause(ctx), &cancelled) && f.KilledBy == dockerexec.Abort {
		f.cancelReason = cancelled.Reason
	}
	return f, err
}

// codeOf is the exit code that stands for an outcome.
func codeOf(ctx context.Context, outcome sandbox.Outcome) int {
	if code, signalled := interrupt.ExitCode(ctx); signalled && outcome.KilledBy == dockerexec.Abort {
		return code
	}
	return cmp.Or(outcome.KilledBy.ExitCode(), outcome.ExitCode)
}

// print prints a command's result, and returns the error that exits with its code.
func (o *commandOptions) print(ctx context.Context, f finished) error {
	if o.stream {
		return remark(ctx, f.Outcome)
	}
	stdout, moreStdout := o.stdout.text()
	stderr, moreStderr := o.stderr.text()
	if f.Notice != "" {
		if stderr != "" && !strings.HasSuffix(stderr, "\n") {
			stderr += "\n"
		}
		stderr += "ca-sandbox: " + f.Notice
	}
	result := execResult{
		ID: f.id, ExitCode: codeOf(ctx, f.Outcome), Stdout: stdout, Stderr: stderr, DurationMs: f.duration.Milliseconds(),
		Truncated: moreStdout || moreStderr || f.KilledBy == dockerexec.Overflow,
		TimedOut:  f.KilledBy == dockerexec.Timeout, Aborted: f.KilledBy == dockerexec.Abort, Overflowed: f.KilledBy == dockerexec.Overflow,
		OOMKilled: f.OOMKilled, CancelReason: f.cancelReason, DeniedHosts: f.DeniedHosts, DockerIsolation: f.dockerIsolation,
	}
	if err := printJSON(result); err != nil {
		return err
	}
	return exit(result.ExitCode)
}

// remark is print for a command whose output has gone straight to ours.
func remark(ctx context.Context, outcome sandbox.Outcome) error {
	if outcome.OOMKilled {
		complain("ca-sandbox", errors.New("the box ran out of memory; create takes a higher --memory"))
	}
	if len(outcome.DeniedHosts) > 0 {
		complain("ca-sandbox", fmt.Errorf("the allowlist denied %s", strings.Join(outcome.DeniedHosts, ", ")))
	}
	if outcome.Notice != "" {
		complain("ca-sandbox", errors.New(outcome.Notice))
	}
	return exit(codeOf(ctx, outcome))
}
