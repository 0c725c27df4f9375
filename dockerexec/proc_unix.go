//go:build unix

package dockerexec

import (
	"os"
	"strconv"
	"syscall"
)

// procAttr uses a session, not a process group: a background group is frozen
// when it reads the terminal.
func procAttr(foreground bool) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setsid: !foreground}
	dieWithParent(attr)
	return attr
}

// closedFiles is an ExtraFiles that closes, in the child alone, every descriptor
// past the standard three. Go marks only its own to close on exec, and not those
// that this process inherited.
func closedFiles() []*os.File {
	highest := 2
	if dir, err := os.Open("/dev/fd"); err == nil {
		names, _ := dir.Readdirnames(0)
		_ = dir.Close()
		for _, name := range names {
			fd, _ := strconv.Atoi(name)
			highest = max(highest, fd)
		}
	} else {
		highest = 255 // as far as a shell's redirections commonly go
	}
	return make([]*os.File, highest-2)
}

func killTree(p *os.Process, foreground bool) error {
	if !foreground && syscall.Kill(-p.Pid, syscall.SIGKILL) == nil {
		return nil
	}
	return p.Kill()
}

func diedOfKill(state *os.ProcessState) bool { return !state.Exited() }

func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
