package box

import (
	"context"

	"github.com/sandbox/sandbox/internal/run"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// Run runs one command offline in /workspace of a container that is made for it
// and removed after it. The result is nil unless the command ran; if copying out
// or removing then fails, there is both a result and an error.
func (c *Client) Run(ctx context.Context, cmd Command, o RunOptions) (*RunResult, error) {
	if cmd.Tools != nil {
		return nil, sandbox.Usagef("run has no MCP tools; use try")
	}
	cmd.StopOnCancel = true // the container is about to go anyway
	call, err := c.newCall(cmd)
	if err != nil {
		return nil, err
	}
	ran, err := run.Run(ctx, c.engine, run.Request{ExecRequest: call.ExecRequest, Options: o, Warn: c.warn})
	if ran != nil {
		ran.Result = call.complete(ran.Result)
	}
	return ran, err
}

// RunProfile decides as Run would, and makes nothing.
func (c *Client) RunProfile(ctx context.Context, o RunOptions) (Profile, error) {
	return run.Resolve(ctx, c.engine, run.Request{Options: o, Warn: c.warn})
}
