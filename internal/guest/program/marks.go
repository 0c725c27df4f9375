//go:build linux

package main

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/internal/guest/procs"
	"github.com/sandbox/sandbox/internal/guest/wire"
)

// A mark is what all the processes of one command, job or shell have in common: a limit
// on the resident set. Linux ignores that limit, but every descendant inherits it, even
// one that leaves its session and clears its variables.
type mark int64

// leastMark is above any limit that is meant as one.
const leastMark = 1 << 40

func markOf(token wire.Token) mark {
	_, digits := token.Parts()
	kib, _ := strconv.ParseInt("1"+digits, 16, 64)
	return mark(kib << 10)
}

// oomScore is opened before shutOutTheGuest would forbid it. Another runtime may have none.
var oomScore, _ = os.OpenFile("/proc/self/oom_score_adj", os.O_RDWR, 0)

// bequeath has the children that we start until restore inherit a mark. When memory
// runs out, the kernel also picks them before it does us.
func bequeath(m mark) (restore func()) {
	const residentSet = 5
	var ours syscall.Rlimit
	_ = syscall.Getrlimit(residentSet, &ours)
	_ = syscall.Setrlimit(residentSet, &syscall.Rlimit{Cur: uint64(m), Max: ours.Max})
	ourScore := make([]byte, 8)
	n, _ := oomScore.ReadAt(ourScore, 0)
	_, _ = oomScore.WriteAt([]byte("1000"), 0)
	return func() {
		_ = syscall.Setrlimit(residentSet, &ours)
		_, _ = oomScore.WriteAt(ourScore[:n], 0)
	}
}

// markOn returns a process's mark, or zero.
func markOn(pid int) mark {
	if m := mark(numberIn(procPath(pid, "limits"), "Max resident set")); m >= leastMark {
		return m
	}
	return 0
}

func tokenOn(pid int) wire.Token {
	return wire.Token(variable(strings.Split(string(procs.Environment(pid)), "\x00"), wire.TokenVariable))
}

// others lists the processes but for us and the first.
func others() []procs.Process {
	all, _ := procs.List() // there is always a /proc
	return slices.DeleteFunc(all, func(p procs.Process) bool { return p.PID == 1 || p.PID == os.Getpid() })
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

func killMarked(marks ...mark) {
	_ = procs.Tree{Marked: func(pid int) bool { return slices.Contains(marks, markOn(pid)) }}.Kill()
}

// kill ends the processes of a command, whose leader is zero if it is not known. It
// succeeds only if none is left, and none can have slipped away.
func kill(token wire.Token, leader procs.Identity) error {
	tree := procs.Tree{Marked: func(pid int) bool { return markOn(pid) == markOf(token) || tokenOn(pid) == token }}
	if leader.PID > 0 {
		tree.Roots = []procs.Identity{leader}
	}
	if err := tree.Kill(); err != nil || leader.PID == 0 {
		return err
	}
	// An orphan with no token and no mark, younger than the command, may be the command's.
	// One that is just starting or ending shows neither, so it gets a second look.
	isStray := func(p procs.Process) bool {
		return p.Parent == 1 && p.Start >= leader.Start && p.Session != 1 &&
			markOn(p.PID) == 0 && tokenOn(p.PID) == "" && p.Alive()
	}
	strays := slices.DeleteFunc(others(), func(p procs.Process) bool { return !isStray(p) })
	if len(strays) > 0 {
		time.Sleep(500 * time.Millisecond)
	}
	if slices.ContainsFunc(strays, isStray) {
		return errors.New("a process may have slipped away")
	}
	return nil
}

// workRuns reports whether a process is left that a command, a job or a shell has started.
func workRuns() bool {
	return slices.ContainsFunc(others(), func(p procs.Process) bool {
		kind, _ := tokenOn(p.PID).Parts()
		return markOn(p.PID) != 0 || kind != "" && kind != wire.Housekeeping
	})
}
