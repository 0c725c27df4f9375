package local

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
)

const freeze = syscall.SIGSTOP

// processes lists the live processes of this machine.
func processes() ([]process, error) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer proc.Close()
	names, err := proc.Readdirnames(0)
	var all []process
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			if p, alive := lookUp(pid); alive {
				all = append(all, p)
			}
		}
	}
	return all, err
}

func lookUp(pid int) (p process, alive bool) {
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
	return process{identity{pid, field(22)}, int(field(4)), int(field(6))}, !dead
}

// environment returns the NUL-separated variables that a process started with.
func environment(pid int) []byte {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return data
}

// bootID tells this boot from others, in which the same identity may recur.
func bootID() string {
	data, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(data))
}
