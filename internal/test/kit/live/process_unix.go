//go:build unix

package live

import (
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/creack/pty"
)

func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

func signalGroup(leader *os.Process, signal syscall.Signal) { _ = syscall.Kill(-leader.Pid, signal) }

// StartOnTerminal starts the process on a new 80 by 24 terminal, and returns
// its keyboard. All that the terminal shows goes to Stdout.
func (p *Process) StartOnTerminal() *os.File {
	p.t.Helper()
	keyboard, tty, err := pty.Open()
	Check(p.t, err)
	p.t.Cleanup(func() { _ = keyboard.Close() })
	defer tty.Close()
	Check(p.t, pty.Setsize(keyboard, &pty.Winsize{Rows: 24, Cols: 80}))
	p.Cmd.Stdin, p.Cmd.Stdout, p.Cmd.Stderr = tty, tty, tty
	p.Cmd.Env = append(p.Cmd.Env, "TERM=xterm")
	p.Cmd.SysProcAttr.Setctty = true
	p.drained = make(chan struct{})
	go func() {
		_, _ = io.Copy(&p.stdout, keyboard) // ends in an error, when the last user closes the terminal
		close(p.drained)
	}()
	p.Start()
	return keyboard
}
