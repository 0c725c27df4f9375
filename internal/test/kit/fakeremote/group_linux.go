package fakeremote

import (
	"os/exec"
	"syscall"
)

func ownGroup(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

func killGroup(pid int) { _ = syscall.Kill(-pid, syscall.SIGKILL) }

// killTogether freezes every process before it kills one, and reports whether it killed any.
func killTogether(pids []int) (killed bool) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGSTOP)
	}
	for _, pid := range pids {
		killed = syscall.Kill(pid, syscall.SIGKILL) == nil || killed
	}
	return killed
}
