// Package procs finds and kills all the processes of a command, in a box or in a
// local sandbox. It is part of the guest program, so on Linux it imports only the standard library.
package procs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"
)

const killDeadline = 10 * time.Second

// An Identity names a process for good: a pid alone is used again.
type Identity struct {
	PID   int   `json:"pid"`
	Start int64 `json:"start"`
}

// Alive reports whether the process still runs.
func (id Identity) Alive() bool {
	p, alive := LookUp(id.PID)
	return alive && p.Identity == id
}

// A Process is one that lives.
type Process struct {
	Identity
	Parent, Session int
}

// A Tree is the processes of one command, or of a whole sandbox: its roots,
// those that bear its mark, and all that descend from or share the session of
// one of these. Under bubblewrap one of them is the first process of a PID
// namespace, and the kernel ends the rest with it.
type Tree struct {
	Marked func(pid int) bool
	Roots  []Identity
	// Session is that of a command that we have only just waited for. Later
	// its number may be somebody else's, so it is never stored.
	Session int
}

// Members come oldest first, and so parents before their children.
func (t Tree) Members() ([]Identity, error) {
	all, err := List()
	if err != nil {
		return nil, fmt.Errorf("cannot list processes: %w", err)
	}
	roots, leaders := map[Identity]bool{}, map[int]bool{}
	for _, root := range t.Roots {
		roots[root], leaders[root.PID] = true, true
	}
	followers := map[int][]Process{}
	var queue []Process
	for _, p := range all {
		if p.PID == os.Getpid() {
			continue
		}
		followers[p.Parent] = append(followers[p.Parent], p)
		followers[p.Session] = append(followers[p.Session], p)
		if roots[p.Identity] || t.Session > 0 && p.Session == t.Session || t.Marked(p.PID) {
			queue = append(queue, p)
		}
	}
	found := map[Identity]bool{}
	for i := 0; i < len(queue); i++ {
		if p := queue[i]; !found[p.Identity] {
			found[p.Identity] = true
			queue = append(queue, followers[p.PID]...)
			if leaders[p.Session] { // a root made this session, though it may be gone
				delete(leaders, p.Session)
				queue = append(queue, followers[p.Session]...)
			}
		}
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b Identity) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.PID, b.PID))
	}), nil
}

// A SurvivorsError names what a kill left. With their parents gone, nothing else
// may lead to them again.
type SurvivorsError struct{ Survivors []Identity }

func (e SurvivorsError) Error() string {
	return fmt.Sprintf("%d process(es) survived SIGKILL, such as pid %d", len(e.Survivors), e.Survivors[0].PID)
}

// Kill sends SIGKILL to the tree until a fresh look finds none of it.
func (t Tree) Kill() error {
	deadline := time.Now().Add(killDeadline)
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		members, err := t.Members()
		if err != nil || len(members) == 0 {
			return err
		}
		if refused := Strike(members); refused == len(members) || time.Now().After(deadline) {
			return SurvivorsError{members}
		}
		t.Roots = members
		time.Sleep(pause)
	}
}

// Strike kills members, and counts those that it may not. All are frozen first:
// one that saw its child or its pipe's writer die would take its next step, or exit 0.
func Strike(members []Identity) (refused int) {
	for _, member := range members {
		_ = freeze(member.PID)
	}
	for _, member := range members {
		if errors.Is(kill(member.PID), os.ErrPermission) { // of any other, the next look tells
			refused++
		}
	}
	return refused
}
