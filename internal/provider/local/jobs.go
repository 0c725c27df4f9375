package local

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/guest/procs"
	"github.com/sandbox/sandbox/internal/sandbox"
)

//go:embed job.sh
var jobScript string

// What a job's folder holds, beside its logs. A confined guest cannot see it.
const (
	jobFile       = "job.json"
	exitFile      = "exit"
	timedOutFile  = "timed-out"
	cancelledFile = "cancelled"
	drainedFile   = "drained" // all of its output is in the logs
)

// A jobNote is what we know of a job from its start.
type jobNote struct {
	Command string    `json:"command"` // the name of its record and its mark
	Argv    []string  `json:"argv"`
	Started time.Time `json:"started"`
}

// A job is a numbered folder in a sandbox's.
type job struct {
	in     folder
	number int
}

func (j job) path(name string) string { return j.in.path(jobsDir, strconv.Itoa(j.number), name) }

func (j job) has(name string) bool {
	_, err := os.Lstat(j.path(name))
	return err == nil
}

// numbered lists, in order, the numbers that follow prefix in dir's names.
func numbered(dir, prefix string) (numbers []int, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		digits, ok := strings.CutPrefix(entry.Name(), prefix)
		if n, err := strconv.Atoi(digits); ok && err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, nil
}

func (f folder) jobs() (jobs []job, err error) {
	numbers, err := numbered(f.path(jobsDir), "")
	for _, n := range numbers {
		jobs = append(jobs, job{f, n})
	}
	return jobs, err
}

func (f folder) job(name string) (job, error) {
	number, _ := strconv.Atoi(name)
	if j := (job{f, number}); strconv.Itoa(number) == name && j.has("") {
		return j, nil
	}
	return job{}, sandbox.NoJob(f.id, name)
}

// StartJob implements sandbox.JobRunner.
func (p *Provider) StartJob(ctx context.Context, req sandbox.ExecRequest) (started sandbox.Job, err error) {
	err = p.locked(ctx, req.ID, func(f folder) error {
		jobs, err := f.jobs()
		if err = errors.Join(err, f.start(), context.Cause(ctx)); err != nil {
			return err
		}
		j := job{f, 1}
		if len(jobs) > 0 {
			j.number += jobs[len(jobs)-1].number
		}
		// Once it may have started, the caller must learn of it.
		started, err = j.start(context.WithoutCancel(ctx), req)
		return err
	})
	return started, err
}

// start needs the lock held.
func (j job) start(ctx context.Context, req sandbox.ExecRequest) (sandbox.Job, error) {
	note := jobNote{Command: rand.Text(), Argv: req.Argv, Started: time.Now()}
	asked := sandbox.ExecRequest{Argv: req.Argv, Env: req.Env, Workdir: req.Workdir}
	runner, call, err := j.in.prepare(command{ExecRequest: asked, base: sandbox.RepoDir}, note.Command)
	if err != nil {
		return sandbox.Job{}, err
	}
	dir := j.path("")
	if err := errors.Join(os.MkdirAll(dir, 0o700), writeJSON(j.path(jobFile), note)); err != nil {
		return sandbox.Job{}, errors.Join(err, removeTree(filepath.Split(dir)))
	}
	call.Args, runner.Path = slices.Concat([]string{"-c", jobScript, "ca-sandbox", dir, runner.Path}, call.Args), "/bin/sh"
	result, own := supervise(ctx, runner, call, j.in.mark(note.Command), func(procs.Identity) {})
	if !result.Started {
		return sandbox.Job{}, errors.Join(result.Err(), removeTree(filepath.Split(dir)))
	}
	members, err := own.Members()
	err = errors.Join(err, j.in.save(note.Command, record{Roots: append(members, own.Roots...)}))
	if err == nil && req.Timeout > 0 {
		err = j.in.keepDeadline(ctx, own.Session, req.Timeout, dir)
	}
	if err != nil {
		return sandbox.Job{}, errors.Join(err, j.markCancelled(), own.Kill())
	}
	return sandbox.NewJob(strconv.Itoa(j.number), note.Argv, note.Started), nil
}

// note is empty if it is damaged, and then names no process.
func (j job) note() (note jobNote) {
	if !readJSON(j.path(jobFile), &note) || note.Command == "" {
		return jobNote{Command: rand.Text()}
	}
	return note
}

func (j job) tree() procs.Tree {
	command := j.note().Command
	return treeOf(j.in.mark(command), j.in.record(command).Roots...)
}

// ending is how the job ended, if its folder says so yet.
func (j job) ending() (state string, code int) {
	data, _ := os.ReadFile(j.path(exitFile))
	code, err := strconv.Atoi(strings.TrimSpace(string(data)))
	switch {
	case j.has(cancelledFile):
		return sandbox.JobCancelled, 0
	case j.has(timedOutFile):
		return sandbox.JobTimedOut, 0
	case err == nil:
		return sandbox.JobExited, code
	}
	return sandbox.JobRunning, 0
}

// markCancelled comes before a kill, which the job would record as an exit.
func (j job) markCancelled() error {
	if state, _ := j.ending(); state != sandbox.JobRunning {
		return nil
	}
	return os.WriteFile(j.path(cancelledFile), nil, 0o600)
}

func (j job) describe() (sandbox.Job, error) {
	note := j.note()
	described := sandbox.NewJob(strconv.Itoa(j.number), note.Argv, note.Started)
	if described = described.In(j.ending()); described.State != sandbox.JobRunning {
		return described, nil
	}
	members, err := j.tree().Members()
	if err != nil || len(members) > 0 {
		return described, err
	}
	// It has just ended, or was lost to a reboot or a kill from outside.
	if described = described.In(j.ending()); described.State == sandbox.JobRunning {
		described = described.In(sandbox.JobCancelled, 0)
	}
	return described, nil
}

// Jobs implements sandbox.JobRunner.
func (p *Provider) Jobs(ctx context.Context, id string) (all []sandbox.Job, err error) {
	err = p.locked(ctx, id, func(f folder) error {
		jobs, err := f.jobs()
		for i := 0; err == nil && i < len(jobs); i++ {
			var described sandbox.Job
			described, err = jobs[i].describe()
			all = append(all, described)
		}
		return err
	})
	return all, err
}

// CancelJob implements sandbox.JobRunner. It also ends what a job that is over
// has left running.
func (p *Provider) CancelJob(ctx context.Context, id, name string) (ended sandbox.Job, err error) {
	err = p.locked(ctx, id, func(f folder) error {
		j, err := f.job(name)
		if err != nil {
			return err
		}
		_ = j.markCancelled() // a full disk must not keep it alive
		if err := f.kill(j.note().Command, j.tree()); err != nil {
			return err
		}
		ended, err = j.describe()
		return err
	})
	return ended, err
}
