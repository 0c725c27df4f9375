//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/internal/guest/proxy"
	"github.com/sandbox/sandbox/internal/guest/wire"
)

// A job is a folder. The supervisor holds a lock on it for as long as it follows the job.
type jobDir string

const (
	recordFile = "job.json"
	// cancelledFile comes before a kill, which would else be recorded as an exit.
	cancelledFile = "cancelled"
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
	job.Running = job.Running && supervised && !d.cancelled()
	return job, nil
}

func (d jobDir) noteCancel() { _ = os.WriteFile(d.path(cancelledFile), nil, 0o600) }

func (d jobDir) cancelled() bool {
	_, err := os.Lstat(d.path(cancelledFile))
	return err == nil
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

// starting keeps two jobs from taking the same room.
var starting sync.Mutex

// startJob hands the request to the supervisor, which outlives us. The error is
// EAGAIN if the box has no room, and the job has then not started.
func startJob(req wire.Request) (answer wire.Reply, err error) {
	starting.Lock()
	defer starting.Unlock()
	if !hasRoom() {
		return answer, syscall.EAGAIN
	}
	inTurn(func() { proxy.StartRelay() })
	ended := slices.DeleteFunc(listJobs(), func(job wire.Job) bool { return job.Running })
	for _, old := range ended[:max(0, len(ended)-keptJobs)] {
		_ = os.RemoveAll(string(dirOf(old.ID)))
	}
	conn, err := reachSupervisor()
	for try := 0; err != nil && try < 3; try++ { // one may have ended just then
		conn, err = reachSupervisor()
	}
	if err == nil {
		defer conn.Close()
		err = wire.Send(conn, req)
	}
	if err == nil {
		answer, err = wire.Receive[wire.Reply](conn)
	}
	if err != nil {
		err = fmt.Errorf("its supervisor failed: %v", err)
	}
	return answer, err
}

// reachSupervisor starts one if there is none, and returns once it has greeted us.
func reachSupervisor() (net.Conn, error) {
	address := &net.UnixAddr{Net: "unix", Name: supervisorAddress}
	if listener, err := net.ListenUnix("unix", address); err == nil {
		// In turn, or it could inherit the mark of a command that is starting.
		if inTurn(func() { err = proxy.HandOver(listener, superviseMode, os.Environ()) }); err != nil {
			return nil, err
		}
		children.expectExit()
	}
	conn, err := net.DialUnix("unix", nil, address)
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(dialTimeout))
	if _, err := wire.Receive[wire.Reply](conn); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func newRecord(req wire.Request) wire.Job {
	_, id := req.Token.Parts()
	job := wire.Job{ID: id, Started: time.Now().UTC(), Running: true}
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
