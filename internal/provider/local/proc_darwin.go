package local

import (
	"os"

	"golang.org/x/sys/unix"
)

const (
	freeze = unix.SIGSTOP
	zombie = 5 // SZOMB
)

// processes lists the user's live processes.
func processes() ([]process, error) {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	var all []process
	for i := range infos {
		if p, alive := fromKernel(&infos[i]); alive {
			all = append(all, p)
		}
	}
	return all, err
}

func lookUp(pid int) (p process, alive bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return p, false
	}
	return fromKernel(info)
}

func fromKernel(info *unix.KinfoProc) (p process, alive bool) {
	pid := int(info.Proc.P_pid)
	session, _ := unix.Getsid(pid)
	return process{identity{pid, info.Proc.P_starttime.Nano()}, int(info.Eproc.Ppid), session}, info.Proc.P_stat != zombie
}

// environment returns a process's NUL-separated arguments and variables.
func environment(pid int) []byte {
	data, _ := unix.SysctlRaw("kern.procargs2", pid)
	return data
}

// bootID is empty: start times here are wall-clock times, and do not recur.
func bootID() string { return "" }
