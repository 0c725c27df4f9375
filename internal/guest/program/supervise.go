//go:build linux

package main

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/internal/guest/wire"
)

const (
	superviseMode = "supervise"
	// supervisorAddress is in no folder, so it is free again when its owner ends.
	supervisorAddress = "@ca-sandbox-jobs-2"
)

// users counts the supervisor's jobs and connections. It is guarded by turn.
var users int

// supervise runs all the jobs of a box, and keeps their logs and records. Threads count
// against the process limit, so a supervisor for each job would leave no room for jobs.
// It serves the socket that is its stdin, until it has nothing left to do.
func supervise() {
	settle(1, 6)
	listener, err := net.FileListener(os.Stdin)
	for err == nil {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			inTurn(func() { users++ })
			go takeJob(conn)
		} else if errors.Is(err, syscall.EMFILE) {
			err = nil
			time.Sleep(followPause)
		}
	}
}

// takeJob greets first: that is its promise not to end before it has answered.
func takeJob(conn net.Conn) {
	defer inTurn(func() {
		if users--; users == 0 {
			os.Exit(0)
		}
	})
	reply(conn, wire.Reply{}, nil)
	req, err := wire.Receive[wire.Request](conn)
	var job *running
	if err == nil {
		inTurn(func() { job, err = start(req) })
	}
	if err != nil {
		reply(conn, wire.Reply{}, err)
		_ = conn.Close()
		return
	}
	reply(conn, wire.Reply{Jobs: []wire.Job{job.record}}, nil)
	_ = conn.Close()
	job.keep()
}

type running struct {
	*process
	dir    jobDir
	record wire.Job
	lock   *os.File
}

func start(req wire.Request) (_ *running, err error) {
	job := &running{record: newRecord(req)}
	job.dir = dirOf(job.record.ID)
	if job.lock, err = job.dir.create(); err != nil {
		return nil, err
	}
	if err = job.dir.save(job.record); err == nil {
		job.process, err = startProcess(req, 1)
	}
	if job.process == nil || errors.Is(err, syscall.EAGAIN) {
		_, _ = job.lock.Close(), os.RemoveAll(string(job.dir))
		return nil, err
	}
	return job, nil // any other error is in its log and its exit code
}

// keep writes the log and the record. It returns when the job has ended, and all
// that it left has closed its output.
func (j *running) keep() {
	log := &logWriter{dir: j.dir}
	store := func(data []byte) { inTurn(func() { log.write(data) }) }
	ending := j.follow(func(_ int, data []byte) { store(data) })
	inTurn(func() {
		j.record.Running, j.record.TimedOut, j.record.DiskExceeded = false, ending.TimedOut, ending.DiskExceeded
		if ending.DiskExceeded {
			log.write([]byte("\nca-sandbox: the disk limit ended the job.\n"))
		}
		if code := int(ending.Code); !ending.TimedOut && !j.dir.cancelled() {
			j.record.ExitCode = &code
		}
		_ = j.dir.save(j.record) // on a full disk it shows as cancelled
	})
	_ = j.outputs[0].SetReadDeadline(time.Time{})
	j.outputs[0].pump(store)
	inTurn(func() { _, _, _ = j.outputs[0].Close(), log.file.Close(), j.lock.Close() })
}

// create makes the folder and locks it. It fails for a job that was started before.
func (d jobDir) create() (lock *os.File, err error) {
	if err := os.MkdirAll(filepath.Dir(string(d)), 0o700); err != nil {
		return nil, err
	}
	if err := os.Mkdir(string(d), 0o700); err != nil {
		return nil, err
	}
	if lock, err = os.Open(string(d)); err != nil {
		return nil, err
	}
	return lock, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX)
}
