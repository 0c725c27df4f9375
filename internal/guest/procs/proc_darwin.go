package procs

import (
	"os"

	"golang.org/x/sys/unix"
)

const zombie = 5 // SZOMB

func freeze(pid int) error { return unix.Kill(pid, unix.SIGSTOP) }
func kill(pid int) error   { return unix.Kill(pid, unix.SIGKILL) }

// List lists the user's live processes.
func List() ([]Process, error) {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	var all []Process
	for i := range infos {
		if p, alive := fromKernel(&infos[i]); alive {
			all = append(all, p)
		}
	}
	return all, err
}

// LookUp describes one process.
func LookUp(pid int) (p Process, alive bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return p, false
	}
	return fromKernel(info)
}

func fromKernel(info *unix.KinfoProc) (p Process, alive bool) {
	pid := int(info.Proc.P_pid)
	session, _ := unix.Getsid(pid)
	id := Identity{pid, info.Proc.P_starttime.Nano()}
	return Process{id, int(info.Eproc.Ppid), session}, info.Proc.P_stat != zombie
}

// Environment returns a process's NUL-separated arguments and variables.
func Environment(pid int) []byte {
	data, _ := unix.SysctlRaw("kern.procargs2", pid)
	return data
}

// BootID is empty: start times here are wall-clock times, and do not recur.
func BootID() string { return "" }
