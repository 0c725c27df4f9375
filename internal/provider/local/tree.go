package local

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"
)

const (
	// markVariable is in the environment of every command, and so of nearly all
	// its descendants. Its value is the sandbox's id, a slash and the command's.
	markVariable = "CA_SANDBOX_COMMAND"

	killDeadline = 10 * time.Second
)

// An identity names a process for good: a pid alone is used again.
type identity struct {
	PID   int   `json:"pid"`
	Start int64 `json:"start"`
}

func (id identity) alive() bool {
	p, alive := lookUp(id.PID)
	return alive && p.identity == id
}

func (id identity) signal(signal os.Signal) error {
	p, err := os.FindProcess(id.PID)
	if err != nil {
		return err
	}
	defer func() { _ = p.Release() }()
	return p.Signal(signal)
}

type process struct {
	identity
	parent, session int
}

// A tree is the processes of one command, or of a whole sandbox: its roots,
// those that bear its mark, and all that descend from or share the session of
// one of these. Under bubblewrap one of them is the first process of a PID
// namespace, and the kernel ends the rest with it.
type tree struct {
	mark  string // a prefix of markVariable's value
	roots []identity
	// session is that of a command that we have only just waited for. Later
	// its number may be somebody else's, so it is never stored.
	session int
}

// members come oldest first, and so parents before their children.
func (t tree) members() ([]identity, error) {
	all, err := processes()
	if err != nil {
		return nil, fmt.Errorf("cannot list processes: %w", err)
	}
	roots, leaders := map[identity]bool{}, map[int]bool{}
	for _, root := range t.roots {
		roots[root], leaders[root.PID] = true, true
	}
	mark := []byte(markVariable + "=" + t.mark)
	followers := map[int][]process{}
	var queue []process
	for _, p := range all {
		if p.PID == os.Getpid() {
			continue
		}
		followers[p.parent] = append(followers[p.parent], p)
		followers[p.session] = append(followers[p.session], p)
		if roots[p.identity] || t.session > 0 && p.session == t.session || bytes.Contains(environment(p.PID), mark) {
			queue = append(queue, p)
		}
	}
	found := map[identity]bool{}
	for i := 0; i < len(queue); i++ {
		if p := queue[i]; !found[p.identity] {
			found[p.identity] = true
			queue = append(queue, followers[p.PID]...)
			if leaders[p.session] { // a root made this session, though it may be gone
				delete(leaders, p.session)
				queue = append(queue, followers[p.session]...)
			}
		}
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b identity) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.PID, b.PID))
	}), nil
}

// A survivorsError names what a kill left. With their parents gone, nothing else
// may lead to them again.
type survivorsError struct{ survivors []identity }

func (e survivorsError) Error() string {
	return fmt.Sprintf("%d process(es) survived SIGKILL, such as pid %d", len(e.survivors), e.survivors[0].PID)
}

// kill sends SIGKILL to the tree until a fresh look finds none of it.
func (t tree) kill() error {
	deadline := time.Now().Add(killDeadline)
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		members, err := t.members()
		if err != nil || len(members) == 0 {
			return err
		}
		if refused := strike(members); refused == len(members) || time.Now().After(deadline) {
			return survivorsError{members}
		}
		t.roots = members
		time.Sleep(pause)
	}
}

// strike kills members, and counts those that it may not. All are frozen first:
// one that saw its child or its pipe's writer die would take its next step, or exit 0.
func strike(members []identity) (refused int) {
	for _, member := range members {
		_ = member.signal(freeze)
	}
	for _, member := range members {
		if errors.Is(member.signal(os.Kill), os.ErrPermission) { // of any other, the next look tells
			refused++
		}
	}
	return refused
}
