//go:build linux

package snapshot

import (
	"archive/tar"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"github.com/sandbox/sandbox/internal/guest/wire"
)

// mostPaths is how many of the discarded are named.
const mostPaths = 100

// Restore makes the roots as a snapshot has them. It writes only what differs, and can be run again after a kill.
func Restore(file string, roots []wire.Root) (discarded wire.Discarded, err error) {
	f, err := os.Open(file)
	if err != nil {
		return discarded, err
	}
	defer f.Close()
	saved, err := index(f)
	if err != nil {
		return discarded, err
	}
	for _, root := range roots {
		if saved[root.Name] == nil {
			return discarded, fmt.Errorf("its first state has no %s", root.Name)
		}
		r := &restore{Root: root, discarded: &discarded}
		for _, e := range saved[root.Name] {
			if err := r.put(e.Name, e); err != nil {
				return discarded, err
			}
		}
		if err := r.leave(""); err != nil {
			return discarded, err
		}
	}
	return discarded, nil
}

type restore struct {
	wire.Root
	discarded    *wire.Discarded
	noted        string   // the last that was discarded
	open         []folder // from the root down to the last entry
	ours, theirs [chunk]byte
}

type folder struct {
	name   string
	entry  entry
	wanted map[string]bool
}

func (r *restore) put(name string, e entry) error {
	if name != "." {
		if err := r.leave(path.Dir(name)); err != nil {
			return err
		}
		if len(r.open) == 0 {
			return fmt.Errorf("%s is out of order", name)
		}
		r.open[len(r.open)-1].wanted[path.Base(name)] = true
	}
	if e.Typeflag == typeShared {
		fromShared := walk{dir: r.Shared, like: r.Dir, visit: func(name string, e entry) error {
			if e.Typeflag != typeShared {
				return r.put(name, e)
			}
			err := r.leave(path.Dir(name))
			r.open[len(r.open)-1].wanted[path.Base(name)] = true
			return err
		}}
		return fromShared.from(name)
	}
	file := path.Join(r.Dir, name)
	info, err := os.Lstat(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err != nil || !r.holds(file, info, e) {
		r.note(name)
		if err := cmp.Or(remove(file), r.make(file, e)); err != nil {
			return err
		}
	} else if info.IsDir() {
		unlock(file, info, 0o700)
	}
	if e.Typeflag == tar.TypeDir {
		r.open = append(r.open, folder{name, e, map[string]bool{}})
		return nil
	}
	return r.settle(name, e)
}

// holds reports whether a file has an entry's kind and content.
func (r *restore) holds(file string, info fs.FileInfo, e entry) bool {
	switch e.Typeflag {
	case tar.TypeDir:
		return info.IsDir()
	case tar.TypeFifo:
		return info.Mode()&fs.ModeNamedPipe != 0
	case tar.TypeSymlink:
		target, _ := os.Readlink(file)
		return target == e.Linkname
	case tar.TypeLink:
		first, err := os.Lstat(path.Join(r.Dir, e.Linkname))
		return err == nil && os.SameFile(info, first)
	}
	if !info.Mode().IsRegular() || info.Size() != e.Size {
		return false
	}
	defer unlock(file, info, 0o400)()
	f, err := os.Open(file)
	if err != nil {
		return false
	}
	defer f.Close()
	for at := int64(0); at < e.Size; at += chunk {
		n, _ := f.ReadAt(r.theirs[:min(chunk, e.Size-at)], at)
		m, _ := e.content.ReadAt(r.ours[:], at)
		if n == 0 || !bytes.Equal(r.theirs[:n], r.ours[:m]) {
			return false
		}
	}
	return true
}

func (r *restore) make(file string, e entry) error {
	switch e.Typeflag {
	case tar.TypeDir:
		return os.Mkdir(file, 0o700)
	case tar.TypeFifo:
		return syscall.Mkfifo(file, 0o600)
	case tar.TypeSymlink:
		return os.Symlink(e.Linkname, file)
	case tar.TypeLink:
		return os.Link(path.Join(r.Dir, e.Linkname), file)
	}
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(sparse{f}, e.content, r.ours[:])
	return cmp.Or(err, sparse{f}.finish(), f.Close())
}

// settle gives a file its mode and its time. It leaves alone those that are right, since a change would copy it up.
func (r *restore) settle(name string, e entry) error {
	file := path.Join(r.Dir, name)
	info, err := os.Lstat(file)
	if err != nil {
		return err
	}
	if e.Typeflag != tar.TypeSymlink && int64(info.Sys().(*syscall.Stat_t).Mode&0o7777) != e.Mode {
		if err := syscall.Chmod(file, uint32(e.Mode)); err != nil {
			return &fs.PathError{Op: "chmod", Path: file, Err: err}
		}
		if e.Typeflag != tar.TypeDir {
			r.note(name)
		}
	}
	if !info.ModTime().Equal(e.ModTime) {
		setTime(file, e.ModTime)
	}
	return nil
}

// setTime is os.Chtimes for a link too. It cannot work on another user's file, which is no worse for that.
func setTime(file string, t time.Time) {
	const workingDir, noFollow = -100, 0x100
	name, _ := syscall.BytePtrFromString(file)
	at, dir := syscall.Timespec{Sec: t.Unix(), Nsec: int64(t.Nanosecond())}, workingDir
	_, _, _ = syscall.Syscall6(syscall.SYS_UTIMENSAT, uintptr(dir), uintptr(unsafe.Pointer(name)),
		uintptr(unsafe.Pointer(&[2]syscall.Timespec{at, at})), noFollow, 0, 0)
}

// leave finishes the open folders below one: all that they should have has been put.
func (r *restore) leave(until string) error {
	for len(r.open) > 0 && r.open[len(r.open)-1].name != until {
		done := r.open[len(r.open)-1]
		r.open = r.open[:len(r.open)-1]
		children, err := os.ReadDir(path.Join(r.Dir, done.name))
		for _, child := range children {
			if name := path.Join(done.name, child.Name()); err == nil && !done.wanted[child.Name()] {
				r.note(name)
				err = remove(path.Join(r.Dir, name))
			}
		}
		if err = cmp.Or(err, r.settle(done.name, done.entry)); err != nil {
			return err
		}
	}
	return nil
}

// note counts a change once, and all those in .git or in a service's data as one. Our own records are none.
func (r *restore) note(name string) {
	switch top, _, _ := strings.Cut(name, "/"); {
	case r.Name != wire.RepoRoot && r.Name != wire.HomeRoot:
		name = "."
	case r.Name == wire.HomeRoot && top == path.Dir(wire.JobsDir):
		return
	case top == ".git":
		name = top
	}
	if r.noted != "" && strings.HasPrefix(name+"/", r.noted+"/") {
		return
	}
	r.noted = name
	if r.discarded.Count++; r.discarded.Count <= mostPaths {
		r.discarded.Paths = append(r.discarded.Paths, path.Join(r.Name, name))
	}
}

// remove is os.RemoveAll, also for folders that their owner has shut itself out of.
func remove(file string) error {
	if os.RemoveAll(file) == nil {
		return nil
	}
	parent, err := os.OpenRoot(path.Dir(file))
	if err != nil {
		return err
	}
	defer parent.Close()
	unlockBelow(parent, path.Base(file))
	return os.RemoveAll(file)
}

func unlockBelow(parent *os.Root, name string) {
	_ = parent.Chmod(name, 0o700)
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return
	}
	defer dir.Close()
	children, _ := fs.ReadDir(dir.FS(), ".")
	for _, child := range children {
		if child.IsDir() {
			unlockBelow(dir, child.Name())
		}
	}
}
