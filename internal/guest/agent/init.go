//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"github.com/sandbox/sandbox/internal/guest/wire"
)

// runInit is a box's first process: when it ends, the kernel ends all the others.
// It has the guest's user, so it can read all of the guest's files and kill its
// processes, yet the guest can neither signal it nor reach its memory. It needs no
// new process or thread, so it works on at the process limit.
func runInit(argument string) {
	var settings wire.Init
	if err := json.Unmarshal([]byte(argument), &settings); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0)
	runtime.GOMAXPROCS(1)
	reserveThreads(3)
	if argv := settings.Background; len(argv) > 0 {
		_, _ = syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{1, 1, 2}})
	}
	ignoreSignals()
	_, _ = syscall.Wait4(-1, nil, syscall.WNOHANG, nil)

	if settings.Tethered {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(0)
		}()
	}
	if !settings.Expires.IsZero() {
		go expire(settings.Expires, settings.Life)
	}
	disk := newMeter(settings.Disk, append(settings.Dirs, wire.KillDir))
	for {
		time.Sleep(disk.pause())
		killAsAsked()
		disk.look()
	}
}

func killAsAsked() {
	dir, err := os.OpenFile(wire.KillDir, syscall.O_DIRECTORY, 0)
	if err != nil {
		return
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(16) // a guest can write here too, and must not hold up the meter
	for _, name := range names {
		if os.Remove(wire.KillDir+"/"+name) == nil {
			killMarked(markOf(name))
		}
	}
}

// ignoreSignals removes the runtime's handlers, since the kernel spares a first
// process only the signals that it has no handler for. With SIGCHLD ignored, the
// kernel reaps our orphans.
func ignoreSignals() {
	const lastSignal, maskSize, ignore = 64, 8, 1
	for signal := syscall.Signal(1); signal <= lastSignal; signal++ {
		var action [4]uintptr // the handler is first, and zero is the default
		if signal == syscall.SIGCHLD {
			action[0] = ignore
		}
		if signal != syscall.SIGURG { // the scheduler's
			_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal),
				uintptr(unsafe.Pointer(&action)), 0, maskSize, 0, 0)
		}
	}
}

// expire looks at the wall clock often, since no timer runs while a machine sleeps.
func expire(at time.Time, life time.Duration) {
	for end := time.Now().Add(life); time.Now().Before(at) && time.Now().Before(end); {
		time.Sleep(min(time.Until(at), 5*time.Second))
	}
	os.Exit(0)
}
