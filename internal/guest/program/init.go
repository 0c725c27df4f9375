//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/internal/guest/proxy"
	"github.com/sandbox/sandbox/internal/guest/wire"
)

// runInit is a container's first process: when it ends, the kernel ends all the others.
// It has the guest's user, so it can read all of the guest's files and kill its
// processes, yet the guest can neither signal it nor reach its memory. It needs no
// new process or thread, so it works on at the process limit.
func runInit(argument string) {
	var settings wire.Init
	if err := json.Unmarshal([]byte(argument), &settings); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	settle(1, 3)
	disk := newMeter(settings.Disk, append(settings.Dirs, wire.KillDir))
	if len(settings.Command) > 0 {
		runToEnd(settings.Command, settings.Disk)
	} else {
		proxy.StartRelay()
		setAction(syscall.SIGCHLD, ignoreSignal) // the kernel then reaps our orphans
		children.reapOne()
	}
	shutOutTheGuest()
	// The kernel spares a first process only the signals that it has no handler for.
	for signal := syscall.Signal(1); signal <= 64; signal++ {
		if signal != syscall.SIGCHLD && signal != syscall.SIGURG { // the second is the scheduler's
			setAction(signal, defaultAction)
		}
	}
	if settings.Tethered {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(0)
		}()
	}
	if !settings.Expires.IsZero() {
		go expire(settings.Expires, settings.Life)
	}
	for {
		time.Sleep(disk.pause())
		killAsAsked()
		disk.look()
	}
}

// runToEnd starts a helper's command, and has us exit as it does.
func runToEnd(argv []string, diskLimit int64) {
	token := wire.Housekeeping.New()
	started, _ := spawn(wire.Request{Token: token, Argv: argv}, os.Stdin, os.Stdout, os.Stderr)
	go func() {
		code := <-started.exited
		if diskNote.take(markOf(token)) {
			fmt.Fprintf(os.Stderr, "\nca-sandbox: the disk limit of %d MiB ended it; --disk raises it\n", diskLimit>>20)
		}
		os.Exit(code)
	}()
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
			killMarked(markOf(wire.Token(name)))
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
