//go:build linux

package main

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/internal/guest/wire"
)

const (
	superviseMode = "supervise"
	// supervisorAddress is in no folder, so it is free again when its owner ends.
	supervisorAddress = "@ca-sandbox-jobs-1"
)

// A supervisor runs all the jobs of a box, and keeps their logs and records. Threads
// count against the process limit, so one for each job would leave no room for jobs.
type supervisor struct {
	children *reaper
	users    int // jobs and connections; guarded by turn
}

// supervise serves the socket that is its stdin, until it has nothing left to do.
func supervise() {
	runtime.GOMAXPROCS(1)
	listener, err := net.FileListener(os.Stdin)
	s := &supervisor{children: newReaper()}
	for err == nil {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			s.use(1)
			go s.serve(conn)
		} else if errors.Is(err, syscall.EMFILE) {
			err = nil
			time.Sleep(followPause)
		}
	}
}

func (s *supervisor) use(delta int) {
	inTurn(func() {
		if s.users += delta; s.users == 0 {
			os.Exit(0)
		}
	})
}

// serve greets first: that is its promise not to end before it has answered.
func (s *supervisor) serve(conn net.Conn) {
	defer s.use(-1)
	reply(conn, nil)
	req, err := wire.Receive[wire.Request](conn)
	var job *running
	if err == nil {
		inTurn(func() { job, err = s.start(req) })
	}
	if err != nil {
		reply(conn, err)
		_ = conn.Close()
		return
	}
	_, _ = job.stdin.Write(req.Script) // a shell that has gone shows in the record
	_ = job.stdin.Close()
	reply(conn, nil, job.record)
	_ = conn.Close()
	job.follow(req.Timeout)
}

// A running job's shell gets its script on stdin, where no listing shows it.
type running struct {
	child
	dir                 jobDir
	record              wire.Job
	lock, stdin, output *os.File
}

func (s *supervisor) start(req wire.Request) (_ *running, err error) {
	job := &running{dir: dirOf(req.Job), record: newRecord(req)}
	if job.lock, err = job.dir.create(); err != nil {
		return nil, err
	}
	theirIn, stdin, inErr := os.Pipe()
	output, theirOut, outErr := os.Pipe()
	job.stdin, job.output = stdin, output
	if err = errors.Join(inErr, outErr, job.dir.save(job.record)); err == nil {
		job.child, err = s.children.start([]string{"/bin/sh"}, req.Env, theirIn, theirOut, theirOut)
	}
	if err != nil {
		for _, file := range []*os.File{job.lock, theirIn, stdin, output, theirOut} {
			_ = file.Close()
		}
		_ = os.RemoveAll(string(job.dir))
	}
	return job, err
}

// follow returns when the job has ended, and all that it left has closed its output.
func (j *running) follow(timeout time.Duration) {
	log := &logWriter{dir: j.dir}
	store := func(data []byte) { inTurn(func() { log.write(data) }) }
	var logging sync.WaitGroup
	logging.Go(func() { pump(j.output, store) })
	var deadline <-chan time.Time
	if timeout > 0 {
		deadline = time.After(timeout)
	}
	own := markOf(j.record.ID)
	select {
	case code := <-j.exited:
		j.record.ExitCode = &code
	case <-deadline:
		j.record.TimedOut = true
		_ = syscall.Kill(-j.pid, syscall.SIGKILL)
		inTurn(func() { killMarked(own) })
		<-j.exited
	}
	_ = j.output.SetReadDeadline(time.Now())
	logging.Wait()
	inTurn(func() {
		if j.record.DiskExceeded = os.Remove(own.diskNote()) == nil; j.record.DiskExceeded {
			log.write([]byte("\nca-sandbox: the disk limit ended the job.\n"))
		}
		if j.record.Running = false; j.dir.cancelled() {
			j.record.ExitCode = nil
		}
		_ = j.dir.save(j.record) // on a full disk it shows as cancelled
	})
	_ = j.output.SetReadDeadline(time.Time{})
	pump(j.output, store)
	inTurn(func() { _, _, _ = j.output.Close(), log.file.Close(), j.lock.Close() })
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
