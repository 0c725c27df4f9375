package dockerexec

import (
	"os"
	"syscall"
)

// procAttr gives a background child its own process group, which a console's
// Ctrl-C does not reach.
func procAttr(foreground bool) *syscall.SysProcAttr {
	if foreground {
		return nil
	}
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// closedFiles is empty: here a child inherits only the handles that it is given.
func closedFiles() []*os.File { return nil }

func killTree(p *os.Process, _ bool) error { return p.Kill() }

// diedOfKill goes by the exit code that Process.Kill sets.
func diedOfKill(state *os.ProcessState) bool { return state.ExitCode() == 1 }

func exitCode(state *os.ProcessState) int { return state.ExitCode() }
