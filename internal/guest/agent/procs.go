//go:build linux

package main

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"syscall"
)

// A mark is what all the processes of one command, job or shell have in common:
// the resident set limit that become.sh gives them, which Linux does not enforce.
type mark int64

// leastMark is above any limit that is meant as one.
const leastMark = 1 << 40

// markOf is the mark for the hex digits that end a token.
func markOf(digits string) mark {
	kib, _ := strconv.ParseInt("1"+digits, 16, 64)
	return mark(kib << 10)
}

// processes lists all but the first.
func processes() (pids []int) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(0)
	for _, name := range names {
		if pid, _ := strconv.Atoi(name); pid > 1 {
			pids = append(pids, pid)
		}
	}
	return pids
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// numberIn returns the number that follows key in a file, or 0.
func numberIn(path, key string) int64 {
	data, _ := os.ReadFile(path) // a process may have gone
	_, rest, _ := bytes.Cut(data, []byte(key))
	for word := range bytes.FieldsSeq(rest) {
		n, _ := strconv.ParseInt(string(word), 10, 64)
		return n
	}
	return 0
}

func markedProcesses() map[mark][]int {
	groups := make(map[mark][]int)
	for _, pid := range processes() {
		if m := mark(numberIn(procPath(pid, "limits"), "Max resident set")); m >= leastMark {
			groups[m] = append(groups[m], pid)
		}
	}
	return groups
}

// killMarked kills the processes that have one of marks, until no new one turns up.
func killMarked(marks ...mark) {
	const maxRounds = 100
	killed := make(map[int]bool)
	for round, before := 0, -1; len(killed) > before && round < maxRounds; round++ {
		before = len(killed)
		for m, pids := range markedProcesses() {
			for _, pid := range pids {
				if slices.Contains(marks, m) {
					_ = syscall.Kill(pid, syscall.SIGKILL)
					killed[pid] = true
				}
			}
		}
	}
}

// hasRoom reports whether a job can start and still leave the processes that it
// takes to list jobs, cancel one or run a command.
func hasRoom() bool {
	for _, dir := range []string{"/sys/fs/cgroup/", "/sys/fs/cgroup/pids/"} {
		if limit := numberIn(dir+"pids.max", ""); limit > 0 {
			return numberIn(dir+"pids.current", "")+min(32, limit/8) < limit
		}
	}
	return true
}
