//go:build linux

package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/internal/guest/wire"
)

// A job is a folder. Its supervisor holds a lock on it for as long as it lives.
type jobDir string

const (
	recordFile = "job.json"
	// keptJobs is how many jobs that have ended keep their record and their log.
	keptJobs = 100
	// maxShown bounds the command line in a record.
	maxShown = 4 << 10
)

var errNoJob = errors.New("no such job")

// jobsRoot is in HOME, which outlives a stop, unless that cannot be written.
func jobsRoot() string {
	home := os.Getenv("HOME")
	if syscall.Access(home, 2) != nil {
		home = "/tmp"
	}
	return filepath.Join(home, wire.JobsDir)
}

func dirOf(id string) jobDir { return jobDir(filepath.Join(jobsRoot(), filepath.Base(id))) }

func (d jobDir) path(name string) string { return filepath.Join(string(d), name) }

func (d jobDir) save(job wire.Job) error {
	data, _ := json.Marshal(job) // plain data
	if err := os.WriteFile(d.path("draft"), data, 0o600); err != nil {
		return err
	}
	return os.Rename(d.path("draft"), d.path(recordFile))
}

func (d jobDir) load() (job wire.Job, err error) {
	// The lock first: a supervisor saves how its job ended before it exits.
	supervised := d.locked()
	data, err := os.ReadFile(d.path(recordFile))
	if err != nil || json.Unmarshal(data, &job) != nil {
		return job, errNoJob
	}
	job.Running = job.Running && supervised
	return job, nil
}

func (d jobDir) locked() bool {
	dir, err := os.Open(string(d))
	if err != nil {
		return false
	}
	defer dir.Close()
	return syscall.Flock(int(dir.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}

func listJobs() (jobs []wire.Job) {
	entries, _ := os.ReadDir(jobsRoot()) // there is none before the first job
	for _, entry := range entries {
		if job, err := dirOf(entry.Name()).load(); err == nil {
			jobs = append(jobs, job)
		}
	}
	slices.SortFunc(jobs, func(a, b wire.Job) int { return a.Started.Compare(b.Started) })
	return jobs
}

// startJob hands the request to a supervisor, which outlives us.
func startJob(req wire.Request, children *reaper) (wire.Job, error) {
	ended := slices.DeleteFunc(listJobs(), func(job wire.Job) bool { return job.Running })
	for _, old := range ended[:max(0, len(ended)-keptJobs)] {
		_ = os.RemoveAll(string(dirOf(old.ID)))
	}
	theirIn, stdin, inErr := os.Pipe()
	answer, theirOut, outErr := os.Pipe()
	defer stdin.Close()
	defer answer.Close()
	_, err := children.start([]string{"/proc/self/exe", superviseMode}, req.Env, theirIn, theirOut, theirOut)
	if err = errors.Join(inErr, outErr, err); err == nil {
		err = wire.Send(stdin, req)
	}
	if err != nil {
		return wire.Job{}, err
	}
	complaint, _ := io.ReadAll(io.LimitReader(answer, maxShown))
	job, err := dirOf(req.Job).load()
	if len(complaint) > 0 || err != nil {
		return job, fmt.Errorf("its supervisor failed: %s", cmp.Or(string(complaint), "it was killed"))
	}
	return job, nil
}

func newRecord(req wire.Request) wire.Job {
	job := wire.Job{ID: req.Job, Started: time.Now().UTC(), Running: true}
	room := maxShown
	for _, word := range req.Argv {
		if len(word) > room {
			job.Argv = append(job.Argv, word[:max(0, room)]+"...")
			break
		}
		job.Argv, room = append(job.Argv, word), room-len(word)-1
	}
	return job
}
