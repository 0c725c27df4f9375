//go:build linux

// The agent runs in a box as the guest's own user, and serves the host over its
// standard streams. The guest can kill it or stand in for it, so it holds no
// secret of the host's and enforces nothing. The same program is the supervisor of
// a box's jobs, and the box's first process, which alone is out of the guest's reach.
//
// It is compiled from embedded source, so it imports only the standard library
// and package wire.
package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/internal/guest/wire"
)

const (
	spareThreads = 6
	dialTimeout  = 10 * time.Second
)

func main() {
	if len(os.Args) == 3 && os.Args[1] == wire.InitMode {
		runInit(os.Args[2])
	}
	runtime.GOMAXPROCS(2)
	// We outlive a guest's `kill -1`. A signal that was ignored would stay so in our children.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2)
	reserveThreads(spareThreads)
	if len(os.Args) == 2 && os.Args[1] == superviseMode {
		supervise()
		return
	}
	_ = os.Remove(os.Args[0])    // the host sends it anew each time
	for fd := range uintptr(2) { // larger pipes take fewer turns
		_, _, _ = syscall.RawSyscall(syscall.SYS_FCNTL, fd, syscall.F_SETPIPE_SZ, maxPipe)
	}
	children := newReaper()
	fmt.Print(wire.Hello)
	<-wire.NewMux(os.Stdin, os.Stdout, func(s *wire.Stream) { serve(s, children) }).Done()
}

// reserveThreads leaves idle threads behind. A Go program dies if it needs one
// more while the box is at its process limit.
func reserveThreads(count int) {
	var locked sync.WaitGroup
	locked.Add(count)
	for range count {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		}()
	}
	locked.Wait()
}

var turn sync.Mutex

// inTurn is for work that makes system calls. Each goroutine that is in one may need
// a thread, and we have only those that were reserved.
func inTurn(work func()) {
	turn.Lock()
	defer turn.Unlock()
	work()
}

func serve(s *wire.Stream, children *reaper) {
	defer s.Close()
	req, err := wire.Receive[wire.Request](s)
	if err != nil {
		return
	}
	switch req.Op {
	case wire.OpRun:
		run(s, req, children)
	case wire.OpDial:
		dial(s, req.Port)
	case wire.OpStartJob:
		job, err := startJob(req, children)
		reply(s, err, job)
	case wire.OpJobs:
		var jobs []wire.Job
		inTurn(func() { jobs = listJobs() })
		reply(s, nil, jobs...)
	case wire.OpLogs:
		sendLog(s, req)
	}
}

func reply(s io.Writer, err error, jobs ...wire.Job) {
	r := wire.Reply{Jobs: jobs}
	if err != nil {
		r = wire.Reply{Error: err.Error(), NoJob: errors.Is(err, errNoJob), Full: errors.Is(err, syscall.EAGAIN)}
	}
	_ = wire.Send(s, r) // fails only if the host has left
}

func dial(s *wire.Stream, port int) {
	conn, err := net.DialTimeout("tcp", "127.0.0.1:"+strconv.Itoa(port), dialTimeout)
	if err != nil {
		if v6, v6Err := net.DialTimeout("tcp", "[::1]:"+strconv.Itoa(port), dialTimeout); v6Err == nil {
			conn, err = v6, nil
		}
	}
	if reply(s, err); err != nil {
		return
	}
	defer conn.Close()
	sent := make(chan struct{})
	go func() {
		if pour(conn, s) == nil {
			_ = conn.(*net.TCPConn).CloseWrite()
		}
		close(sent)
		<-s.Gone()
		_ = conn.Close()
	}()
	if pour(s, conn) == nil {
		_ = s.CloseWrite()
		<-sent
	}
}

func pour(to io.Writer, from io.Reader) error {
	// The wrappers keep io from choosing a copy of its own, with a smaller buffer.
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, 256<<10))
	return err
}

func isGone(s *wire.Stream) bool {
	select {
	case <-s.Gone():
		return true
	default:
		return false
	}
}
