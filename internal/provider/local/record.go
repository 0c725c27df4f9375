package local

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/sandbox/sandbox/internal/guest/procs"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// A record lets another process find what one command started. Losing it
// leaves the mark in the processes' environment to go by.
type record struct {
	Boot  string           `json:"boot"`
	Roots []procs.Identity `json:"roots"`
	// Waiter is the process of ours that waits for the command. It is nil once
	// the command has ended, and Roots are what it left in the background.
	Waiter *procs.Identity `json:"waiter,omitempty"`
}

// record is empty if it is missing, damaged or from an earlier boot.
func (f folder) record(command string) record {
	if r := readJSON[record](f.recordFile(command)); r.Boot == procs.BootID() {
		return r
	}
	return record{}
}

// records reads the folder's records by command.
func (f folder) records() (map[string]record, error) {
	entries, err := os.ReadDir(f.path(commandsDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	records := map[string]record{}
	for _, entry := range entries {
		if command, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			records[command] = f.record(command)
		}
	}
	return records, nil
}

func (f folder) recordFile(command string) string { return f.path(commandsDir, command+".json") }

// save writes a command's record, or removes it if it has no processes.
func (f folder) save(command string, r record) error {
	if len(r.Roots) == 0 {
		return removeFile(f.recordFile(command))
	}
	r.Boot = procs.BootID()
	return writeJSON(f.recordFile(command), r)
}

// markVariable is in the environment of every command, and so of nearly all its
// descendants. Its value is the sandbox's id, a slash and the command's.
const markVariable = "CA_SANDBOX_COMMAND"

// treeOf is the tree of the processes whose mark starts with mark.
func treeOf(mark string, roots ...procs.Identity) procs.Tree {
	pair := []byte(markVariable + "=" + mark)
	return procs.Tree{Roots: roots, Marked: func(pid int) bool { return bytes.Contains(procs.Environment(pid), pair) }}
}

// tree is all that a command has started.
func (f folder) tree(command string) procs.Tree {
	return treeOf(f.mark(command), f.record(command).Roots...)
}

func (f folder) mark(command string) string { return f.id + "/" + command }

// kill ends a tree, and leaves in command's record only what survived.
func (f folder) kill(command string, t procs.Tree) error {
	var left procs.SurvivorsError
	err := t.Kill()
	if err == nil || errors.As(err, &left) {
		_ = f.save(command, record{Roots: left.Survivors}) // a stale record names nothing
	}
	return err
}

// killAll ends every process of the sandbox. The caller holds the lock.
func (f folder) killAll() error {
	for _, j := range f.jobs() {
		_ = j.markCancelled() // at worst it is shown as having exited
	}
	records, err := f.records()
	all := treeOf(f.mark(""))
	for _, r := range records {
		all.Roots = append(all.Roots, r.Roots...)
	}
	if err := errors.Join(err, f.kill("survivors", all)); err != nil {
		return err
	}
	for command := range records {
		err = errors.Join(err, removeFile(f.recordFile(command)))
	}
	return err
}

// swept reports whether killAll has taken a command's record. The lock waits
// for one that is under way.
func (f folder) swept(ctx context.Context, command string) bool {
	err := f.locked(context.WithoutCancel(ctx), func() error {
		_, err := os.Lstat(f.recordFile(command))
		return err
	})
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, sandbox.ErrNotFound)
}

// countRunning counts the commands, jobs among them, that match and still have a process.
func (f folder) countRunning(match func(command string, r record) bool) (count int, err error) {
	records, err := f.records()
	for command, r := range records {
		if match(command, r) {
			members, unlisted := f.tree(command).Members()
			count, err = count+min(len(members), 1), cmp.Or(err, unlisted)
		}
	}
	return count, err
}
