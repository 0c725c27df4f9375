package box

import (
	"context"

	"github.com/sandbox/sandbox/internal/run"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// RunOptions describe a Run. Its paths are the host's, and all are optional.
type RunOptions struct {
	Image     string // empty is a small image with Node.js
	Workspace string // a folder to copy to /workspace first
	Out       string // a folder to copy /workspace to afterwards
	Context   string // a folder to copy to /context, read-only
	Sums      string // the context's checksums; empty is its own SHA256SUMS

	// Without Docker the command can run on this machine, if the context matches
	// its checksums and either Confirmed is set or Confirm, which is given a
	// description of the command, returns nil. RequireDocker fails instead.
	RequireDocker bool
	Confirmed     bool
	Confirm       func(ctx context.Context, description string) error

	Progress Progress
}

// RunResult is a command that Run ran.
type RunResult struct {
	Result
	ID              string
	DockerIsolation bool
}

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
	req := c.runRequest(o)
	req.ExecRequest = call.ExecRequest
	ran, err := run.Run(ctx, c.engine, req)
	if ran == nil {
		return nil, err
	}
	return &RunResult{Result: call.result(ran.Outcome, ran.Duration), ID: ran.ID, DockerIsolation: ran.DockerIsolation}, err
}

func (c *Client) runRequest(o RunOptions) run.Request {
	return run.Request{
		Image: o.Image, Workspace: o.Workspace, Out: o.Out, Context: o.Context, Sums: o.Sums,
		RequireDocker: o.RequireDocker, Yes: o.Confirmed, Confirm: o.Confirm,
		Warn: c.warn, Progress: o.Progress.listener(), OnImage: o.Progress.end,
	}
}

// Profile is what would protect the host in a Run.
type Profile struct {
	Security struct {
		DockerIsolation     bool `json:"dockerIsolation"`
		Bubblewrap          bool `json:"bubblewrap"`
		RequireSums         bool `json:"requireSums"`
		RequireConfirmation bool `json:"requireConfirmation"`
	} `json:"security"`
	Container *ContainerProfile `json:"container"` // nil without Docker
}

// ContainerProfile is the container of a Run.
type ContainerProfile struct {
	ReadOnly    bool    `json:"readOnly"`
	Workdir     string  `json:"workdir"`
	NetworkMode string  `json:"networkMode"`
	Memory      string  `json:"memory"`
	CPUs        float64 `json:"cpus"`
	Image       string  `json:"image"`
}

// RunProfile decides as Run would, and makes nothing.
func (c *Client) RunProfile(ctx context.Context, o RunOptions) (Profile, error) {
	resolved, err := run.Resolve(ctx, c.engine, c.runRequest(o))
	return Profile{resolved.Security, (*ContainerProfile)(resolved.Container)}, err
}
