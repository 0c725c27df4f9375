//go:build linux

package main

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"github.com/sandbox/sandbox/internal/guest/wire"
)

// maxPipe is the most that an unprivileged process can make a pipe hold.
const maxPipe = 1 << 20

// A reaper waits for all our children at once. os/exec would take a thread for
// each, and threads count against the box's process limit.
type reaper struct {
	mu      sync.Mutex
	waiting map[int]chan<- int
}

func newReaper() *reaper {
	r := &reaper{waiting: make(map[int]chan<- int)}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGCHLD)
	go func() {
		for range signals {
			for r.reapOne() {
			}
		}
	}()
	return r
}

func (r *reaper) reapOne() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	var status syscall.WaitStatus
	pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
	if exited := r.waiting[pid]; exited != nil {
		delete(r.waiting, pid)
		if status.Signaled() {
			exited <- 128 + int(status.Signal())
		} else {
			exited <- status.ExitStatus()
		}
	}
	return pid > 0
}

// A child is a process that a reaper has started.
type child struct {
	pid    int
	exited <-chan int
}

// start runs a program in a session of its own, with env added to ours. It
// closes files, which are the program's descriptors.
func (r *reaper) start(argv, env []string, files ...*os.File) (child, error) {
	attr := &syscall.ProcAttr{Env: environ(env), Sys: &syscall.SysProcAttr{Setsid: true}}
	for _, f := range files {
		defer f.Close()
		attr.Files = append(attr.Files, f.Fd())
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	pid, err := syscall.ForkExec(argv[0], argv, attr)
	if err != nil {
		return child{}, err
	}
	code := make(chan int, 1)
	r.waiting[pid] = code
	return child{pid, code}, nil
}

func environ(added []string) []string {
	env := os.Environ()
	for _, pair := range added {
		name, _, _ := strings.Cut(pair, "=")
		env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") }), pair)
	}
	return env
}

// run does what `docker exec` does. Like it, it leaves the process running if
// the host goes away.
func run(s *wire.Stream, req wire.Request, children *reaper) {
	theirIn, stdin, inErr := os.Pipe()
	stdout, theirOut, outErr := os.Pipe()
	stderr, theirErr, errErr := os.Pipe()
	defer stdin.Close()
	process, err := children.start(req.Argv, req.Env, theirIn, theirOut, theirErr)
	if errors.Join(inErr, outErr, errErr, err) != nil {
		_, _ = stdout.Close(), stderr.Close()
		return
	}
	go func() {
		_, _ = io.Copy(stdin, s)
		_ = stdin.Close()
	}()
	var writing sync.Mutex
	var pumps sync.WaitGroup
	for tag, pipe := range map[wire.Tag]*os.File{wire.Stdout: stdout, wire.Stderr: stderr} {
		pumps.Go(func() {
			pump(pipe, func(data []byte) {
				writing.Lock()
				defer writing.Unlock()
				_ = wire.WriteRecord(s, tag, data)
			})
			go discard(pipe)
		})
	}
	code := <-process.exited
	_, _ = stdout.SetReadDeadline(time.Now()), stderr.SetReadDeadline(time.Now())
	pumps.Wait()
	_ = wire.WriteRecord(s, wire.Exit, []byte{byte(code)})
}

// pump passes on what comes out of a pipe. At the pipe's deadline it takes what
// is in it by then, without waiting for a background process to close it.
func pump(pipe *os.File, send func([]byte)) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	buffer := make([]byte, 32<<10)
	var n int
	read := func(fd uintptr) (done bool) {
		// The pipe never blocks, and a raw call makes the runtime look for no other thread.
		count, _, errno := syscall.RawSyscall(syscall.SYS_READ, fd,
			uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)))
		n = int(count)
		return errno != syscall.EAGAIN
	}
	for raw.Read(read) == nil && n > 0 {
		send(buffer[:n])
	}
	_ = raw.Control(func(fd uintptr) {
		for left := maxPipe; left > 0 && read(fd) && n > 0; left -= n {
			send(buffer[:n])
		}
	})
}

// discard spares a background process the SIGPIPE.
func discard(pipe *os.File) {
	_ = pipe.SetReadDeadline(time.Time{})
	_, _ = io.Copy(io.Discard, pipe)
	_ = pipe.Close()
}
