package archive

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"time"
)

// A stage is a private directory beside a tree's final place, in which the
// tree is built. Being on the same file system, it can be renamed into place.
type stage struct {
	ctx  context.Context
	scan *scanner
	host *os.Root // the directory that receives the tree
	top  string   // its real path, once the guard has run
	name string   // the tree's final name in host; "." to merge with host itself
	temp string   // the private directory in host
	tree string   // the staged tree in host

	// The last parent used: entries come grouped by directory, and os.Root
	// opens every element of every path that it is given.
	parent     *os.Root
	parentName string

	sent    time.Time             // as ExtractPath has it
	indexes map[string]*hostIndex // by work tree
	edits   map[string]bool       // the entries whose places hold the host's edits
	saved   []string              // those that have been moved to savedIn, quoted
	savedIn string

	dirs   []entry
	buffer []byte
}

// newStage makes the stage for a tree that goes to dest, as place decides.
func newStage(dest, rootName string, isDir bool) (*stage, error) {
	dir, name, err := place(dest, rootName, isDir)
	if err != nil {
		return nil, err
	}
	host, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	temp := ".sandbox-copy-" + rand.Text()[:10]
	if err := host.Mkdir(temp, 0o700); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot write in %q: %w", dir, errors.Unwrap(err)), host.Close())
	}
	return &stage{
		host: host, name: name, temp: temp, tree: temp + "/tree",
		edits: map[string]bool{}, indexes: map[string]*hostIndex{}, buffer: make([]byte, bufferSize),
	}, nil
}

// close removes whatever is still staged.
func (s *stage) close() error {
	s.leave()
	return errors.Join(s.host.RemoveAll(s.temp), s.host.Close())
}

func (s *stage) staged(name string) string { return path.Join(s.tree, name) }
func (s *stage) final(name string) string  { return path.Join(s.name, name) }

func (s *stage) enter(dir string) (err error) {
	if s.parent != nil && s.parentName == dir {
		return nil
	}
	s.leave()
	if err = s.host.MkdirAll(dir, 0o755); err == nil {
		s.parent, err = s.host.OpenRoot(dir)
	}
	s.parentName = dir
	return err
}

func (s *stage) leave() {
	if s.parent != nil {
		_ = s.parent.Close() // a directory has nothing to flush
		s.parent = nil
	}
}

// add stages an entry. For a symbolic link it makes only the parent: commit
// makes the links, once every directory exists.
func (s *stage) add(e entry) error {
	dir, base := path.Split(s.staged(e.name))
	err := s.enter(path.Clean(dir))
	if err != nil {
		return describe(e.name, err)
	}
	switch e.kind {
	case tar.TypeDir:
		s.dirs = append(s.dirs, e)
		if err = s.parent.Mkdir(base, e.perm|0o700); errors.Is(err, fs.ErrExist) {
			return nil
		}
	case tar.TypeReg:
		err = s.writeFile(base, e)
	case tar.TypeLink:
		err = s.host.Link(s.staged(e.target), s.staged(e.name))
	}
	if errors.Is(err, fs.ErrExist) { // this file system folds case
		s.scan.drop(e.name, nameIsUsed)
		return nil
	}
	return describe(e.name, err)
}

func (s *stage) writeFile(base string, e entry) error {
	file, err := s.parent.OpenFile(base, os.O_WRONLY|os.O_CREATE|os.O_EXCL, e.perm)
	if err != nil {
		return err
	}
	if err := errors.Join(s.fill(file, e.size), file.Close()); err != nil {
		return err
	}
	if !s.scan.guests {
		e.modTime = copyTime(e.modTime)
	}
	_ = s.parent.Chtimes(base, e.modTime, e.modTime) // not every file system keeps times
	return nil
}

// fill leaves a hole for each buffer of zeros, so that a sparse file takes no
// more of the host's disk than it took of the box's.
func (s *stage) fill(file *os.File, size int64) error {
	for offset := int64(0); offset < size; {
		chunk := s.buffer[:min(size-offset, bufferSize)]
		if _, err := io.ReadFull(s.scan.stream, chunk); err != nil {
			return err
		}
		if last := offset+int64(len(chunk)) == size; last || bytes.Count(chunk, []byte{0}) < len(chunk) {
			if _, err := file.WriteAt(chunk, offset); err != nil {
				return err
			}
		}
		offset += int64(len(chunk))
	}
	return nil
}

// describe names the entry, quoted, where the system named a staged path.
func describe(name string, err error) error {
	if errors.As(err, new(*fs.PathError)) || errors.As(err, new(*os.LinkError)) {
		return fmt.Errorf("cannot write %.200q: %w", name, reason(err))
	}
	return err
}

// reason is a system call's error without the paths that the system gives it.
func reason(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
