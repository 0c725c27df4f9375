package box

import (
	"cmp"
	"context"
	"io"

	"github.com/sandbox/sandbox/internal/sandbox"
)

// StartJob starts cmd at most once, and does not wait for it. A job has no input
// and keeps its own log, so only Argv, Env, Dir and Timeout may be set. With no
// Timeout it has no deadline.
func (b *Box) StartJob(ctx context.Context, cmd Command) (Job, error) {
	hasStreams := cmd.Stdin != nil || cmd.Stdout != nil || cmd.Stderr != nil
	if hasStreams || cmd.MaxBytes != 0 || cmd.KeepTail || cmd.StopOnCancel || cmd.Tools != nil {
		return Job{}, sandbox.Usagef(
			"a job has no input and keeps its own log, so it takes only --timeout, --env and --workdir")
	}
	runner, err := capability[sandbox.JobRunner](b, "jobs")
	if err = cmp.Or(cmd.check(), err); err != nil {
		return Job{}, err
	}
	req := sandbox.ExecRequest{ID: b.ID, Argv: cmd.Argv, Env: cmd.Env, Workdir: cmd.Dir, Timeout: cmd.Timeout}
	return runner.StartJob(ctx, req)
}

// Jobs lists the box's jobs, oldest first.
func (b *Box) Jobs(ctx context.Context) ([]Job, error) {
	runner, err := capability[sandbox.JobRunner](b, "jobs")
	if err != nil {
		return nil, err
	}
	jobs, err := runner.Jobs(ctx, b.ID)
	return append([]Job{}, jobs...), err
}

// Logs writes what is kept of a job's output, both streams together. With follow
// it goes on until the job ends; a cancel then ends only the reading.
func (b *Box) Logs(ctx context.Context, job string, follow bool, w io.Writer) error {
	runner, err := capability[sandbox.JobRunner](b, "jobs")
	if err != nil {
		return err
	}
	return runner.Logs(ctx, sandbox.LogsRequest{ID: b.ID, Job: job, Follow: follow, Output: w})
}

// CancelJob ends one job's processes. A job that has ended is returned as it is.
func (b *Box) CancelJob(ctx context.Context, job string) (Job, error) {
	runner, err := capability[sandbox.JobRunner](b, "jobs")
	if err != nil {
		return Job{}, err
	}
	return runner.CancelJob(ctx, b.ID, job)
}
