package local

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/guest/procs"
	"github.com/sandbox/sandbox/internal/sandbox"
)

//go:embed job.sh
var jobScript string

// What a job's folder holds, beside its logs.
const (
	jobFile  = "job.json"
	exitFile = "exit"

	timedOut  flag = "timed-out"
	cancelled flag = "cancelled"
	drained   flag = "drained" // all of its output is in the logs
)

// A jobNote is what we know of a job from its start.
type jobNote struct {
	Command string    `json:"command"` // the name of its record and its mark
	Argv    []string  `json:"argv"`
	Started time.Time `json:"started"`
}

// A job is a folder in a sandbox's. They are numbered from 1, with no gap.
type job struct {
	place
	id string
	in folder
}

func (f folder) job(number int) job {
	id := strconv.Itoa(number)
	return job{place(f.path(jobsDir, id)), id, f}
}

func (f folder) jobs() (jobs []job) {
	for j := f.job(1); j.exists(); j = f.job(len(jobs) + 1) {
		jobs = append(jobs, j)
	}
	return jobs
}

// withJob calls do with the sandbox's lock held.
func (p *Provider) withJob(ctx context.Context, id, name string, do func(job) error) error {
	return p.locked(ctx, id, func(f folder) error {
		number, _ := strconv.Atoi(name)
		if j := f.job(number); j.id == name && j.exists() {
			return do(j)
		}
		return sandbox.NoJob(id, name)
	})
}

// StartJob implements sandbox.JobRunner.
func (p *Provider) StartJob(ctx context.Context, req sandbox.ExecRequest) (started sandbox.Job, err error) {
	err = p.locked(ctx, req.ID, func(f folder) (err error) {
		if err = errors.Join(f.start(), context.Cause(ctx)); err == nil {
			// Once it may have started, the caller must learn of it.
			started, err = f.job(len(f.jobs())+1).start(context.WithoutCancel(ctx), req)
		}
		return err
	})
	return started, err
}

// start needs the lock held.
func (j job) start(ctx context.Context, req sandbox.ExecRequest) (sandbox.Job, error) {
	note := jobNote{Command: rand.Text(), Argv: req.Argv, Started: time.Now()}
	asked := sandbox.ExecRequest{Argv: req.Argv, Env: req.Env, Workdir: req.Workdir}
	runner, call, err := j.in.prepare(command{ExecRequest: asked}, note.Command)
	dir := j.path()
	if err = errors.Join(err, os.MkdirAll(dir, 0o700), writeJSON(j.path(jobFile), note)); err != nil {
		return sandbox.Job{}, errors.Join(err, os.RemoveAll(dir))
	}
	call.Args, runner.Path = slices.Concat([]string{"-c", jobScript, "ca-sandbox", dir, runner.Path}, call.Args), "/bin/sh"
	result, own := supervise(ctx, runner, call, j.in.mark(note.Command), func(procs.Identity) {})
	if !result.Started {
		return sandbox.Job{}, errors.Join(result.Err(), os.RemoveAll(dir))
	}
	members, err := own.Members()
	err = errors.Join(err, j.in.save(note.Command, record{Roots: append(members, own.Roots...)}))
	if err == nil && req.Timeout > 0 {
		err = j.in.keepDeadline(ctx, own.Session, req.Timeout, dir)
	}
	if err != nil {
		return sandbox.Job{}, errors.Join(err, j.markCancelled(), own.Kill())
	}
	return sandbox.NewJob(j.id, note.Argv, note.Started), nil
}

// note is empty if it is damaged, and then names no process.
func (j job) note() jobNote {
	note := readJSON[jobNote](j.path(jobFile))
	note.Command = cmp.Or(note.Command, rand.Text())
	return note
}

// ending is how the job ended, if its folder says so yet, and else the state given.
func (j job) ending(otherwise string) (state string, code int) {
	data, _ := os.ReadFile(j.path(exitFile))
	code, err := strconv.Atoi(strings.TrimSpace(string(data)))
	switch {
	case j.is(cancelled):
		return sandbox.JobCancelled, 0
	case j.is(timedOut):
		return sandbox.JobTimedOut, 0
	case err == nil:
		return sandbox.JobExited, code
	}
	return otherwise, 0
}

// markCancelled comes before a kill, which the job would record as an exit.
func (j job) markCancelled() error {
	if state, _ := j.ending(sandbox.JobRunning); state != sandbox.JobRunning {
		return nil
	}
	return j.set(cancelled, true)
}

func (j job) describe() (sandbox.Job, error) {
	note := j.note()
	described := sandbox.NewJob(j.id, note.Argv, note.Started).In(j.ending(sandbox.JobRunning))
	if described.State != sandbox.JobRunning {
		return described, nil
	}
	if members, err := j.in.tree(note.Command).Members(); err != nil || len(members) > 0 {
		return described, err
	}
	// It has just ended, or was lost to a reboot or a kill from outside.
	return described.In(j.ending(sandbox.JobCancelled)), nil
}

// Jobs implements sandbox.JobRunner.
func (p *Provider) Jobs(ctx context.Context, id string) (all []sandbox.Job, err error) {
	err = p.locked(ctx, id, func(f folder) (err error) {
		for _, j := range f.jobs() {
			described, unlisted := j.describe()
			all, err = append(all, described), cmp.Or(err, unlisted)
		}
		return err
	})
	return all, err
}

// CancelJob implements sandbox.JobRunner. It also ends what a job that is over
// has left running.
func (p *Provider) CancelJob(ctx context.Context, id, name string) (ended sandbox.Job, err error) {
	err = p.withJob(ctx, id, name, func(j job) (err error) {
		_ = j.markCancelled() // a full disk must not keep it alive
		command := j.note().Command
		if err = j.in.kill(command, j.in.tree(command)); err == nil {
			ended, err = j.describe()
		}
		return err
	})
	return ended, err
}
