package procs

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
)

func freeze(pid int) error { return syscall.Kill(pid, syscall.SIGSTOP) }
func kill(pid int) error   { return syscall.Kill(pid, syscall.SIGKILL) }

// List lists the live processes of this machine.
func List() ([]Process, error) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer proc.Close()
	names, err := proc.Readdirnames(0)
	var all []Process
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			if p, alive := LookUp(pid); alive {
				all = append(all, p)
			}
		}
	}
	return all, err
}

// LookUp describes one process.
func LookUp(pid int) (p Process, alive bool) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The fields of proc(5) from the third on; the second may hold anything.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if err != nil || len(fields) < 20 {
		return p, false
	}
	field := func(n int) int64 {
		value, _ := strconv.ParseInt(string(fields[n-3]), 10, 64)
		return value
	}
	// A process whose first thread has exited shows as a zombie while others run.
	dead := bytes.ContainsAny(fields[0], "ZX") && field(20) <= 1
	return Process{Identity{pid, field(22)}, int(field(4)), int(field(6))}, !dead
}

// Environment returns the NUL-separated variables that a process started with.
func Environment(pid int) []byte {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return data
}

// BootID tells this boot from others, in which the same identity may recur.
func BootID() string {
	data, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(data))
}
