package box

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// Job is a command that runs in the background, and outlives its caller.
type Job struct {
	ID   string   `json:"job"`
	Argv []string `json:"command"`
	// State is "running", "exited", "cancelled" or "timed-out". Stopping a box
	// cancels its jobs.
	State string `json:"state"`
	// ExitCode is as in a Result, and nil while the job runs.
	ExitCode *int      `json:"exitCode"`
	Started  time.Time `json:"started"`
	// DiskExceeded means that the disk limit ended it.
	DiskExceeded bool `json:"diskExceeded,omitempty"`
}

func jobOf(j sandbox.Job) Job {
	job := Job{ID: j.ID, Argv: append([]string{}, j.Argv...), State: string(j.State), ExitCode: &j.ExitCode, Started: j.Started.UTC()}
	job.DiskExceeded = j.DiskExceeded
	switch j.State {
	case sandbox.JobRunning:
		job.ExitCode = nil
	case sandbox.JobCancelled:
		j.ExitCode = dockerexec.Abort.ExitCode()
	case sandbox.JobTimedOut:
		j.ExitCode = dockerexec.Timeout.ExitCode()
	case sandbox.JobExited:
	}
	return job
}

// StartJob starts cmd at most once, and does not wait for it. A job has no input
// and keeps its own log, so only Argv, Env, Dir and Timeout may be set. With no
// Timeout it has no deadline.
func (b *Box) StartJob(ctx context.Context, cmd Command) (Job, error) {
	if cmd.Stdin != nil || cmd.Stdout != nil || cmd.Stderr != nil || cmd.MaxBytes != 0 || cmd.KeepTail || cmd.StopOnCancel || cmd.Tools != nil {
		return Job{}, sandbox.Usagef("a job has no input and keeps its own log, so it takes only --timeout, --env and --workdir")
	}
	runner, err := able[sandbox.JobRunner](b, "jobs")
	if err = cmp.Or(cmd.check(), err); err != nil {
		return Job{}, err
	}
	job, err := runner.StartJob(ctx, sandbox.JobRequest{ID: b.ID, Argv: cmd.Argv, Env: cmd.Env, Workdir: cmd.Dir, Timeout: cmd.Timeout})
	return jobOf(job), err
}

// Jobs lists the box's jobs, oldest first.
func (b *Box) Jobs(ctx context.Context) ([]Job, error) {
	runner, err := able[sandbox.JobRunner](b, "jobs")
	if err != nil {
		return nil, err
	}
	jobs, err := runner.Jobs(ctx, b.ID)
	return convert(jobs, jobOf), err
}

// Logs writes what is kept of a job's output, both streams together. With follow
// it goes on until the job ends; a cancel then ends only the reading.
func (b *Box) Logs(ctx context.Context, job string, follow bool, w io.Writer) error {
	runner, err := able[sandbox.JobRunner](b, "jobs")
	if err != nil {
		return err
	}
	return runner.Logs(ctx, sandbox.LogsRequest{ID: b.ID, Job: job, Follow: follow, Output: w})
}

// CancelJob ends one job's processes. A job that has ended is returned as it is.
func (b *Box) CancelJob(ctx context.Context, job string) (Job, error) {
	runner, err := able[sandbox.JobRunner](b, "jobs")
	if err != nil {
		return Job{}, err
	}
	ended, err := runner.CancelJob(ctx, b.ID, job)
	return jobOf(ended), err
}
