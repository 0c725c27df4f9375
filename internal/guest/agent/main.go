//go:build linux

// The agent runs in a box as the guest's own user, and serves the host over its
// standard streams. The guest can kill it or stand in for it, so it holds no
// secret of the host's and enforces nothing.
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
	spareThreads = 4
	dialTimeout  = 10 * time.Second
)

func main() {
	runtime.GOMAXPROCS(2)
	// We outlive a guest's `kill -1`. A signal that was ignored would stay so in our children.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2)
	reserveThreads()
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
func reserveThreads() {
	var locked sync.WaitGroup
	locked.Add(spareThreads)
	for range spareThreads {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		}()
	}
	locked.Wait()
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
		reply(s, nil, listJobs()...)
	case wire.OpLogs:
		sendLog(s, req)
	}
}

func reply(s *wire.Stream, err error, jobs ...wire.Job) {
	r := wire.Reply{Jobs: jobs}
	if err != nil {
		r = wire.Reply{Error: err.Error(), NoJob: errors.Is(err, errNoJob)}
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
