//go:build linux

package main

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/sandbox/sandbox/internal/guest/wire"
)

const (
	blockSize = 512
	maxDepth  = 1000
)

// A tally adds up disk space as du does.
type tally struct {
	bytes   int64
	linked  map[uint64]bool // the inodes seen that may turn up again
	partial bool
}

// withServices adds to dirs the volumes that services have in their place. A service
// shares the box's processes, so its files show below its first one.
func withServices(dirs []string) []string {
	all, seen := slices.Clone(dirs), make(map[uint64]bool)
	var ours, theirs, volume syscall.Stat_t
	_ = syscall.Stat(wire.InitDir, &volume) // an overlay has a device of its own
	for _, p := range others() {
		for _, dir := range dirs {
			path := procPath(p.PID, "root"+dir)
			if p.Parent == 0 && syscall.Stat(dir, &ours) == nil && syscall.Stat(path, &theirs) == nil &&
				theirs.Dev == volume.Dev && theirs.Ino != ours.Ino && !seen[theirs.Ino] {
				all, seen[theirs.Ino] = append([]string{path}, all...), true
			}
		}
	}
	return all
}

// diskUse returns the space that dirs take, with the files that have been deleted
// from them and are still open, and tells whether it saw everything.
func diskUse(dirs []string) (bytes int64, whole bool) {
	t := tally{linked: make(map[uint64]bool)}
	devices := make(map[uint64]bool)
	for _, dir := range dirs {
		var device syscall.Stat_t
		_ = syscall.Stat(dir, &device)
		devices[device.Dev] = true
		defer unlock(fs.FileMode(device.Mode).Perm(), func(mode fs.FileMode) error { return os.Chmod(dir, mode) })()
		root, err := os.OpenRoot(dir)
		if t.note(err); err == nil {
			t.walk(root, 0)
		}
	}
	for _, p := range others() {
		open, _ := os.ReadDir(procPath(p.PID, "fd")) // it may have gone
		for _, fd := range open {
			var file syscall.Stat_t
			err := syscall.Stat(procPath(p.PID, "fd/"+fd.Name()), &file)
			if err == nil && file.Nlink == 0 && devices[file.Dev] {
				t.add(&file)
			}
		}
	}
	return t.bytes, !t.partial
}

func (t *tally) add(file *syscall.Stat_t) {
	if file.Nlink != 1 && file.Mode&syscall.S_IFMT != syscall.S_IFDIR {
		if t.linked[file.Ino] {
			return
		}
		t.linked[file.Ino] = true
	}
	t.bytes += max(1, file.Blocks) * blockSize // an empty file takes an inode
}

// note takes an error, which is none if the file has just gone or been replaced.
func (t *tally) note(err error) {
	gone := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	t.partial = t.partial || err != nil && !gone && !errors.Is(err, io.EOF)
}

// walk closes root.
func (t *tally) walk(root *os.Root, depth int) {
	defer root.Close()
	dir, err := root.Open(".")
	if t.note(err); err != nil {
		return
	}
	defer dir.Close()
	for err == nil {
		var names []string
		names, err = dir.Readdirnames(1024)
		t.note(err)
		for _, name := range names {
			t.visit(root, name, depth)
		}
	}
}

func (t *tally) visit(root *os.Root, name string, depth int) {
	info, err := root.Lstat(name)
	if t.note(err); err != nil {
		return
	}
	if t.add(info.Sys().(*syscall.Stat_t)); !info.IsDir() {
		return
	}
	if depth == maxDepth {
		t.partial = true
		return
	}
	if info.Sys().(*syscall.Stat_t).Uid == uint32(os.Getuid()) {
		defer unlock(info.Mode(), func(mode fs.FileMode) error { return root.Chmod(name, mode) })()
	} else if info.Mode()&0o005 != 0o005 {
		return
	}
	// With "/." the kernel refuses what is no longer a folder. Opening a pipe would block.
	below, err := root.OpenRoot(name + "/.")
	if t.note(err); err == nil {
		t.walk(below, depth+1)
	}
}

// unlock lets us into a folder that its owner has shut itself out of, until relock.
func unlock(mode fs.FileMode, chmod func(fs.FileMode) error) (relock func()) {
	const enter = 0o500
	if mode&enter == enter || chmod(mode|enter) != nil {
		return func() {}
	}
	return func() { _ = chmod(mode) }
}
