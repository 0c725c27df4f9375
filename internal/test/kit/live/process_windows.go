package live

import (
	"os"
	"os/exec"
	"syscall"
)

func detach(*exec.Cmd) {}

func signalGroup(leader *os.Process, _ syscall.Signal) { _ = leader.Kill() }

// StartOnTerminal skips the test.
func (p *Process) StartOnTerminal() *os.File {
	p.t.Skip("Windows has no pty")
	return nil
}
