package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/source/gitfile"
)

// An item is one member of a folder's archive.
type item struct {
	path string      // in the archive
	from string      // in the folder; empty if we supply the content
	kind fs.FileMode // ModeDir, ModeSymlink, or zero for a file
	size int64
	text string // the content that we supply
	git  bool   // part of a .git
}

// A tracked path is in the index of some repository in the folder.
type tracked struct {
	mode      uint32 // zero for a directory that holds tracked paths
	hash      string
	indexMode bool // the index has the true executable bit, and the disk does not
}

// A scope is what holds in one directory of the walk.
type scope struct {
	rules    *gitfile.Rules
	foldCase bool
	base     string // what the rules call the folder: empty, or a path and a slash
	ignored  bool   // only tracked paths count here
}

// A scan lists what git would show of a folder.
type scan struct {
	root    *os.Root
	user    userGit
	items   []item
	tracked map[string]tracked
	gitDirs map[string]bool
	bytes   int64
	repos   int      // how many .git were found
	skipped []string // FIFOs, sockets, devices and unreadable directories
	notes   []string
}

func (s *scan) add(it item) error {
	s.items = append(s.items, it)
	switch s.bytes += it.size; {
	case s.bytes > maxBytes:
		return errTooManyBytes
	case len(s.items) > maxFiles:
		return errTooManyFiles
	}
	return nil
}

// walk adds the content of dir, whose path in the folder is prefix.
func (s *scan) walk(ctx context.Context, dir *os.Root, prefix string, in scope) error {
	var err error
	if in.rules, err = withIgnoreFile(in, dir, ".gitignore", in.base+prefix); err != nil {
		return fmt.Errorf("in %q: %w", "./"+prefix, err)
	}
	return eachEntry(ctx, dir, func(name string, kind fs.FileMode) error {
		rel := prefix + name
		if strings.EqualFold(name, ".git") || s.gitDirs[rel] {
			return nil
		}
		inner := in
		inner.ignored = in.ignored || in.rules.Ignored(in.base+rel, kind.IsDir())
		t, isTracked := s.tracked[rel]
		if isFile := t.mode != 0 && t.mode != gitfile.ModeSubmodule; inner.ignored && (!isTracked || isFile == kind.IsDir()) {
			return nil
		}
		return s.visit(dir, item{path: rel, from: rel, kind: kind}, func(sub *os.Root) error {
			if inner, err = s.enterRepo(ctx, rel+"/", inner); err != nil {
				return err
			}
			return s.walk(ctx, sub, rel+"/", inner)
		})
	})
}

// withIgnoreFile does not follow a link, as git does not.
func withIgnoreFile(in scope, root *os.Root, name, dir string) (*gitfile.Rules, error) {
	data, err := readRegular(root, name, maxSettingsBytes)
	if err != nil && !isAbsent(err) {
		return nil, err
	}
	return in.rules.With(dir, decode(data), in.foldCase), nil
}

// visit adds an entry of dir, and calls descend if it is a directory.
func (s *scan) visit(dir *os.Root, it item, descend func(*os.Root) error) error {
	name := path.Base(it.from)
	switch it.kind {
	case fs.ModeDir:
		sub, err := openDir(dir, name)
		if errors.Is(err, fs.ErrPermission) && !it.git {
			break
		} else if err != nil {
			return unlessAbsent(err)
		}
		defer sub.Close()
		if err := s.add(it); err != nil {
			return err
		}
		return descend(sub)
	case 0, fs.ModeSymlink:
		info, err := dir.Lstat(name)
		if err != nil {
			return unlessAbsent(err)
		}
		it.size = info.Size()
		return s.add(it)
	}
	s.skipped = append(s.skipped, it.from)
	return nil
}

func unlessAbsent(err error) error {
	if isAbsent(err) {
		return nil
	}
	return err
}

// eachEntry goes through dir in order of name.
func eachEntry(ctx context.Context, dir *os.Root, fn func(name string, kind fs.FileMode) error) error {
	f, err := dir.Open(".")
	if err != nil {
		return err
	}
	entries, err := f.ReadDir(maxFiles + 1)
	f.Close()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if len(entries) > maxFiles {
		return errTooManyFiles
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := fn(entry.Name(), entry.Type()); err != nil {
			return err
		}
	}
	return nil
}
