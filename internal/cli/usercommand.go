package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/box/mcptools"
	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/codemode"
	"github.com/sandbox/sandbox/internal/host/interrupt"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// commandOptions are the flags of whatever runs a user's command.
type commandOptions struct {
	box.Command
	stdin, stream bool
	tools         toolOptions
}

// inputFlags say how the command is run.
func (o *commandOptions) inputFlags() []flag {
	return []flag{
		durationFlag("timeout", &o.Timeout, "the command's deadline, such as 90s (default 30m)"),
		o.envFlag(),
		textFlag("workdir", "DIR", &o.Dir, "the command's working directory"),
		switchFlag("stdin", &o.stdin, "pass our standard input to the command"),
	}
}

func (o *commandOptions) envFlag() flag {
	const usage = "set a variable, or pass ours on; repeatable"
	return flag{name: "env", placeholder: "NAME[=VALUE]", usage: usage, set: o.addEnv}
}

// outputFlags say what becomes of its output.
func (o *commandOptions) outputFlags() []flag {
	const usage = "print the output live, instead of JSON; a terminal gets only its text and colours"
	return append([]flag{switchFlag("stream", &o.stream, usage)}, o.keepFlags()...)
}

// keepFlags say how much of it the JSON keeps.
func (o *commandOptions) keepFlags() []flag {
	size := func(value string) (int64, error) {
		n, err := sizeFrom(0, "a size, such as 4096 or 2m")(value)
		return cmp.Or(n, -1), err
	}
	return []flag{
		valueFlag("max-bytes", "SIZE", &o.MaxBytes, size, "how much of each stream the JSON keeps (default 1m)"),
		choiceFlag("keep", new(string), []string{"head", "tail"}, "which end of a longer stream it keeps (default head)").
			then(func(end string) { o.KeepTail = end == "tail" }),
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

// command completes the Command from the flags.
func (o *commandOptions) command(s *session) (cmd box.Command, err error) {
	cmd = o.Command
	if o.stdin {
		cmd.Stdin = os.Stdin
	}
	if o.stream {
		if o.MaxBytes != 0 || o.KeepTail {
			return cmd, sandbox.Usagef("--stream keeps all output, so it takes neither --max-bytes nor --keep")
		}
		cmd.Stdout, cmd.Stderr = guestOut, guestErr
	}
	cmd.Tools, cmd.AllowTools, err = o.tools.open(s)
	return cmd, err
}

// execResult is the JSON of a command.
type execResult struct {
	ID         string `json:"id"`
	ExitCode   int    `json:"exitCode"`
	Stdout     string `json:"stdout"`
	Stderr     string `json:"stderr"`
	DurationMs int64  `json:"durationMs"`
	Truncated  bool   `json:"truncated"`
	sandbox.Events
	DockerIsolation *bool `json:"dockerIsolation,omitempty"`

	ToolCalls []box.ToolCall `json:"toolCalls,omitempty"`
}

// codeOf is the exit code that stands for a result.
func codeOf(ctx context.Context, r box.Result) int {
	if code, signalled := interrupt.ExitCode(ctx); signalled && r.KilledBy == dockerexec.Abort {
		return code
	}
	return r.ExitCode
}

func newExecResult(ctx context.Context, id string, r box.Result) execResult {
	if r.Notice != "" {
		if r.Stderr != "" && !strings.HasSuffix(r.Stderr, "\n") {
			r.Stderr += "\n"
		}
		r.Stderr += "ca-sandbox: " + r.Notice
	}
	return execResult{
		ID: id, ExitCode: codeOf(ctx, r), Stdout: r.Stdout, Stderr: r.Stderr,
		DurationMs: r.Duration.Milliseconds(), Truncated: r.Truncated, Events: r.Events(), ToolCalls: r.ToolCalls,
	}
}

// print prints the result, and returns the error that exits with its code.
func (r execResult) print() error { return cmp.Or(printJSON(r), exit(r.ExitCode)) }

// print prints a command's result as the flags ask.
func (o *commandOptions) print(ctx context.Context, id string, r box.Result) error {
	if o.stream {
		return remark(ctx, r)
	}
	return newExecResult(ctx, id, r).print()
}

// remark is print for a command whose output has gone straight to ours.
func remark(ctx context.Context, r box.Result) error {
	if r.OOMKilled {
		complain("ca-sandbox", errors.New("the box ran out of memory; create takes a higher --memory"))
	}
	if len(r.DeniedHosts) > 0 {
		complain("ca-sandbox", fmt.Errorf("the allowlist denied %s", strings.Join(r.DeniedHosts, ", ")))
	}
	if r.Notice != "" {
		complain("ca-sandbox", errors.New(r.Notice))
	}
	return exit(codeOf(ctx, r))
}

// toolOptions are the flags of Code Mode.
type toolOptions struct {
	config string
	allow  []string
}

func (o *toolOptions) flags() []flag {
	return []flag{
		pathFlag("mcp-config", "FILE", &o.config, "let commands call this file's MCP servers, which run on the host"),
		listFlag("allow-tool", "SERVER/TOOL", &o.allow, "a tool that they may call though it is not read-only; repeatable"),
	}
}

// open reads the file, so that a mistake shows before a box is made.
func (o *toolOptions) open(s *session) (servers box.ToolServers, allow []string, err error) {
	if o.config != "" {
		if s.tools, err = mcptools.Load(o.config, s.config); err != nil {
			return nil, nil, err
		}
		servers = s.tools
	}
	return servers, o.allow, codemode.Check(servers, o.allow)
}
