//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/internal/guest/wire"
)

const (
	superviseMode = "supervise"

	prSetChildSubreaper = 36
)

// supervise runs the job that stdin asks for, and keeps its log and its record.
// It closes stdout and stderr once the job has started, or says there why not.
func supervise() {
	if err := superviseJob(); err != nil {
		fmt.Print(err)
		os.Exit(1)
	}
}

func superviseJob() error {
	req, err := wire.Receive[wire.Request](os.Stdin)
	if err != nil {
		return err
	}
	dir, job := dirOf(req.Job), newRecord(req)
	lock, err := dir.create()
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := dir.save(job); err != nil {
		return err
	}
	// The job's orphans become our children, so that all its processes can be found.
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, prSetChildSubreaper, 1, 0)
	output, exited, err := startScript(req.Script)
	if err != nil {
		return err
	}
	_, _ = os.Stdout.Close(), os.Stderr.Close()

	log := &logWriter{dir: dir}
	logged := make(chan struct{})
	go func() {
		defer close(logged)
		pump(output, log.write)
	}()
	var deadline <-chan time.Time
	if req.Timeout > 0 {
		deadline = time.After(req.Timeout)
	}
	select {
	case code := <-exited:
		job.ExitCode = &code
	case <-deadline:
		job.TimedOut = true
		killDescendants()
	}
	_ = output.SetReadDeadline(time.Now())
	<-logged
	job.Running = false
	err = dir.save(job)
	// What the job left in the background may still be writing.
	_ = output.SetReadDeadline(time.Time{})
	pump(output, log.write)
	return err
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

// startScript gives a shell its script on stdin, where no listing shows it.
func startScript(script []byte) (output *os.File, exited <-chan int, err error) {
	theirIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer stdin.Close()
	output, theirOut, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	if exited, err = newReaper().start([]string{"/bin/sh"}, nil, theirIn, theirOut, theirOut); err == nil {
		_, err = stdin.Write(script)
	}
	return output, exited, err
}

// killDescendants kills our children, and then theirs as they become ours.
func killDescendants() {
	self := strconv.Itoa(os.Getpid())
	for found := true; found; time.Sleep(5 * time.Millisecond) {
		found = false
		stats, _ := filepath.Glob("/proc/[0-9]*/stat")
		for _, path := range stats {
			stat, _ := os.ReadFile(path) // it may have gone
			// The state and the parent follow the name, which may hold anything.
			if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 && string(fields[1]) == self {
				pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
				_ = syscall.Kill(pid, syscall.SIGKILL)
				found = true
			}
		}
	}
}
