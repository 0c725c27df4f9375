//go:build linux

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/internal/guest/procs"
	"github.com/sandbox/sandbox/internal/guest/wire"
)

// A child is a process that we have started.
type child struct {
	procs.Identity
	exited <-chan int
}

// spawn starts a command on three streams, with its token and its mark. As in a shell,
// one that cannot start says why on its stderr, and exits 126 or 127.
func spawn(req wire.Request, files ...*os.File) (child, error) {
	kind, _ := req.Token.Parts()
	attr := &syscall.ProcAttr{
		Dir: string(req.Dir), Env: slices.Concat(environ(), req.Env, []string{req.Token.Variable()}),
		Sys: &syscall.SysProcAttr{Setsid: kind != wire.Shell},
	}
	for _, file := range files {
		attr.Files = append(attr.Files, file.Fd())
	}
	restore := bequeath(markOf(req.Token))
	started, err := startCommand(req.Argv, attr)
	if restore(); err == nil {
		return started, nil
	}
	exited, why := make(chan int, 1), err.Error()
	switch {
	case errors.Is(err, syscall.EAGAIN):
		why = "the box is at its process limit; stop it to end them all"
		exited <- 126
	case errors.Is(err, fs.ErrNotExist):
		why = req.Argv[0] + ": command not found"
		exited <- 127
	default:
		exited <- 126
	}
	fmt.Fprintf(files[2], "ca-sandbox: %.2000s\n", why)
	return child{exited: exited}, err
}

func startCommand(argv []string, attr *syscall.ProcAttr) (child, error) {
	const search, execute = 1, 1
	if attr.Dir != "" {
		if err := syscall.Access(attr.Dir+"/.", search); err != nil {
			return child{}, fmt.Errorf("cannot enter the working directory %s: %v", attr.Dir, err)
		}
		if !path.IsAbs(attr.Dir) {
			here, _ := os.Getwd()
			attr.Dir = here + "/" + attr.Dir
		}
		attr.Env = append(attr.Env, "PWD="+path.Clean(attr.Dir))
	}
	attr.Env = (&exec.Cmd{Env: attr.Env}).Environ() // keeps the last of each name
	program := argv[0]
	if !strings.Contains(program, "/") {
		dirs := strings.Split(variable(attr.Env, "PATH"), ":")
		at := slices.IndexFunc(dirs, func(dir string) bool {
			if !path.IsAbs(dir) {
				dir = path.Join(attr.Dir, dir)
			}
			info, err := os.Stat(path.Join(dir, program))
			return err == nil && !info.IsDir() && syscall.Access(path.Join(dir, program), execute) == nil
		})
		if at < 0 {
			return child{}, fs.ErrNotExist
		}
		program = path.Join(dirs[at], program)
	}
	started, err := children.start(program, argv, attr)
	if errors.Is(err, syscall.ENOEXEC) { // a script with no #! line
		started, err = children.start("/bin/sh", append([]string{"sh", program}, argv[1:]...), attr)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", argv[0], err)
	}
	return started, err
}

// environ is our environment without the blank wire.ProxyVariables.
func environ() []string {
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, blank := strings.CutSuffix(pair, "=")
		return blank && slices.Contains(strings.Fields(wire.ProxyVariables), name)
	})
}

func variable(env []string, name string) string {
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// A reaper waits for all our children at once. It polls, since a blocking wait or a handler
// of SIGCHLD would take threads.
type reaper struct {
	mu      sync.Mutex
	waiting map[int]chan<- int
	polling sync.Once
	hurry   chan struct{}
}

var children = reaper{waiting: make(map[int]chan<- int), hurry: make(chan struct{}, 1)}

func (r *reaper) start(program string, argv []string, attr *syscall.ProcAttr) (child, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	pid, err := syscall.ForkExec(program, argv, attr)
	if err != nil {
		return child{}, err
	}
	process, _ := procs.LookUp(pid) // it may be a zombie by now
	exited := make(chan int, 1)
	r.waiting[pid] = exited
	r.expectExit()
	return child{process.Identity, exited}, nil
}

// expectExit is for a new child, and for one that has closed its output, as it does just before it can be reaped.
func (r *reaper) expectExit() {
	r.polling.Do(func() { go r.poll() })
	select {
	case r.hurry <- struct{}{}:
	default:
	}
}

func (r *reaper) poll() {
	const soon, late = 200 * time.Microsecond, 100 * time.Millisecond
	for pause := soon; ; pause = min(pause*3/2, late) {
		select {
		case <-r.hurry:
			pause = soon
		case <-time.After(pause):
		}
		for r.reapOne() {
		}
	}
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
