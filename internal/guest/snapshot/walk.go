//go:build linux

// Package snapshot saves a box's files, and puts them back. An overlay's upper layer cannot be copied
// without a capability, since deletions and renames are in attributes that only root sees. So this works
// on the merged view, and takes time only for what differs from the lower layer.
package snapshot

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
)

// Two kinds of entry are our own.
const (
	typeShared = 's' // it is as the lower layer has it, with all below it
	typeEnd    = 'e'
)

// An entry is one file. A folder's comes before those of all its files.
type entry struct {
	tar.Header
	content *io.SectionReader
}

// A walk visits the files of a folder.
type walk struct {
	dir string
	// like, if set, is a folder of the same files. What is unchanged from it is visited as typeShared.
	like  string
	skip  string
	visit func(name string, e entry) error
	links map[uint64]string // the first name of each file that has several
}

// unchanged goes by the inode, which an overlay shows of the lower layer, and by the time of change, which
// no guest can set. A change anywhere below a folder copies that folder up, and so gives it a new one.
func unchanged(a, b fs.FileInfo) bool {
	x, y := a.Sys().(*syscall.Stat_t), b.Sys().(*syscall.Stat_t)
	return x.Ino == y.Ino && x.Ctim == y.Ctim && x.Mode == y.Mode
}

func (w *walk) from(name string) error {
	file := path.Join(w.dir, name)
	info, err := os.Lstat(file)
	if errors.Is(err, fs.ErrNotExist) || name == w.skip {
		return nil
	} else if err != nil {
		return err
	}
	if w.like != "" && name != "." {
		if other, err := os.Lstat(path.Join(w.like, name)); err == nil && unchanged(info, other) {
			return w.visit(name, entry{Header: tar.Header{Typeflag: typeShared}})
		}
	}
	stat := info.Sys().(*syscall.Stat_t)
	e := entry{Header: tar.Header{Mode: int64(stat.Mode & 0o7777), ModTime: info.ModTime()}}
	switch first, seen := w.links[stat.Ino]; {
	case info.IsDir():
		e.Typeflag = tar.TypeDir
		return w.folder(name, info, e)
	case info.Mode().IsRegular() && seen:
		e.Typeflag, e.Linkname = tar.TypeLink, first
	case info.Mode().IsRegular():
		if e.Typeflag, e.Size = tar.TypeReg, info.Size(); stat.Nlink > 1 && w.links != nil {
			w.links[stat.Ino] = name
		}
		relock := unlock(file, info, 0o400)
		f, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
		if relock(); err != nil {
			return err
		}
		defer f.Close()
		e.content = io.NewSectionReader(f, 0, e.Size)
	case info.Mode()&fs.ModeSymlink != 0:
		e.Typeflag = tar.TypeSymlink
		if e.Linkname, err = os.Readlink(file); err != nil {
			return err
		}
	case info.Mode()&fs.ModeNamedPipe != 0:
		e.Typeflag = tar.TypeFifo
	default: // a socket is nothing without its process
		return nil
	}
	if err := w.visit(name, e); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

func (w *walk) folder(name string, info fs.FileInfo, e entry) error {
	file := path.Join(w.dir, name)
	defer unlock(file, info, 0o500)()
	children, err := os.ReadDir(file)
	if err == nil {
		err = w.visit(name, e)
	}
	for i := 0; err == nil && i < len(children); i++ {
		err = w.from(path.Join(name, children[i].Name()))
	}
	return err
}

// unlock gives a file's owner the permissions that it has denied itself, until relock.
func unlock(file string, info fs.FileInfo, needed fs.FileMode) (relock func()) {
	if info.Mode()&needed == needed || os.Chmod(file, info.Mode()|needed) != nil {
		return func() {}
	}
	return func() { _ = os.Chmod(file, info.Mode()) }
}
