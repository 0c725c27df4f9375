//go:build unix

package dockerexec

import (
	"os"
	"syscall"
)

// procAttr uses a session, not a process group: a background group is frozen
// when it reads the terminal.
func procAttr(foreground bool) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setsid: !foreground}
	dieWithParent(attr)
	return attr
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
