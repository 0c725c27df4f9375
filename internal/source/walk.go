package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/archive/gitfile"
	"github.com/sandbox/sandbox/internal/stack"
)

// An item is one member of a folder's archive.
type item struct {
	path string      // in the archive
	from string      // in the folder; empty if we supply the content
	root *os.Root    // what from is in, if not the folder
	text string      // the content that we supply
	kind fs.FileMode // ModeDir, ModeSymlink, or zero for a file
	git  bool        // part of a .git
}

// A scope is what holds in one directory of the walk.
type scope struct {
	rules    *gitfile.Rules
	held     int // bytes of patterns in memory, those of outer repositories included
	foldCase bool
	base     string // what the rules call the folder: empty, or a path and a slash
	ignored  bool   // only tracked paths count here
}

// with adds an ignore file whose patterns are relative to dir.
func (in scope) with(dir, content string) (scope, error) {
	if in.held += gitfile.PatternBytes(content); in.held > maxRuleBytes {
		return in, errTooManyRules
	}
	in.rules = in.rules.With(dir, content, in.foldCase)
	return in, nil
}

// A scan lists what git would show of a folder.
type scan struct {
	root    *os.Root
	user    userGit
	entries []stack.Entry // the work tree's files and links
	items   []item        // all else, parents first
	tracked trackedSet
	gitDirs map[string]bool
	opened  []*gitDir // to close with the folder
	repos   int       // how many .git were found
	notes   []string

	skipped      int // FIFOs, sockets, devices and unreadable directories
	firstSkipped string

	bytes, nameBytes, parsedBytes, steps int64
}

func (s *scan) add(it item, size int64) error {
	if it.git || it.kind == fs.ModeDir {
		s.items = append(s.items, it)
		s.nameBytes += int64(len(it.from) + len(it.text))
	} else {
		s.entries = append(s.entries, stack.Entry{Path: it.path, Size: size, Link: it.kind == fs.ModeSymlink})
	}
	s.nameBytes += int64(len(it.path))
	switch s.bytes += size; {
	case s.bytes > maxBytes:
		return errTooManyBytes
	case len(s.items)+len(s.entries) > maxFiles, s.nameBytes > maxNameBytes:
		return errTooManyFiles
	case strings.Count(it.path, "/") > maxDepth:
		return errTooDeep
	}
	return nil
}

// parsed counts bytes against maxParsedBytes. Links let one file be read any
// number of times.
func (s *scan) parsed(n int64) error {
	if s.parsedBytes += n; s.parsedBytes > maxParsedBytes {
		return errTooMuchGit
	}
	return nil
}

func (s *scan) note(format string, args ...any) {
	const maxNotes = 20
	if len(s.notes) < maxNotes {
		s.notes = append(s.notes, fmt.Sprintf(format, args...))
	} else if len(s.notes) == maxNotes {
		s.notes = append(s.notes, "further notes on the folder's repositories are left out")
	}
}

// ignores reports whether path, as the rules call it, is ignored.
func (s *scan) ignores(in scope, path string, isDir bool) (bool, error) {
	s.steps += stepsPerPath
	ignored := in.ignored || in.rules.Ignored(path, isDir, &s.steps)
	if s.steps < 0 {
		return false, errSlowRules
	}
	s.steps = min(s.steps, firstSteps) // no one path may hold up a cancel for long
	return ignored, nil
}

// walk adds the content of dir, whose path in the folder is prefix.
func (s *scan) walk(ctx context.Context, dir *os.Root, prefix string, in scope) error {
	in, err := s.withIgnoreFile(in, dir, ".gitignore", in.base+prefix)
	if err != nil {
		return fmt.Errorf("in %.200q: %w", "./"+prefix, err)
	}
	return eachEntry(ctx, dir, func(info fs.FileInfo) (err error) {
		rel := prefix + info.Name()
		if strings.EqualFold(info.Name(), ".git") || s.gitDirs[rel] {
			return nil
		}
		inner := in
		if inner.ignored, err = s.ignores(in, in.base+rel, info.IsDir()); err != nil {
			return err
		}
		if t, isTracked := s.tracked.get(rel); inner.ignored && (!isTracked || t.is(trackedFile) == info.IsDir()) {
			return nil
		}
		return s.visit(dir, item{path: rel, from: rel}, info, func(sub *os.Root) error {
			if inner, err = s.enterRepo(ctx, rel+"/", inner); err != nil {
				return err
			}
			return s.walk(ctx, sub, rel+"/", inner)
		})
	})
}

// withIgnoreFile does not follow a link, as git does not.
func (s *scan) withIgnoreFile(in scope, root *os.Root, name, dir string) (scope, error) {
	data, err := readRegular(root, name, maxIgnoreBytes)
	if err = cmp.Or(unlessAbsent(err), s.parsed(int64(len(data)))); err != nil {
		return in, err
	}
	return in.with(dir, decode(data))
}

// visit adds an entry of dir, and calls descend if it is a directory.
func (s *scan) visit(dir *os.Root, it item, info fs.FileInfo, descend func(*os.Root) error) error {
	switch it.kind = info.Mode().Type(); it.kind {
	case fs.ModeDir:
		sub, err := openDir(dir, info.Name())
		if errors.Is(err, fs.ErrPermission) && !it.git {
			break
		} else if err != nil {
			return unlessAbsent(err)
		}
		defer sub.Close()
		if err := s.add(it, 0); err != nil {
			return err
		}
		return descend(sub)
	case 0, fs.ModeSymlink:
		return s.add(it, info.Size())
	}
	s.skipped, s.firstSkipped = s.skipped+1, cmp.Or(s.firstSkipped, it.from)
	return nil
}

func unlessAbsent(err error) error {
	if isAbsent(err) {
		return nil
	}
	return err
}

// eachEntry goes through dir in batches, each in order of name.
func eachEntry(ctx context.Context, dir *os.Root, fn func(fs.FileInfo) error) error {
	const batch = 1024
	f, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer f.Close()
	for {
		names, err := f.Readdirnames(batch)
		if errors.Is(err, io.EOF) {
			return nil
		}
		slices.Sort(names)
		for i := 0; err == nil && i < len(names); i++ {
			var info fs.FileInfo
			if info, err = dir.Lstat(names[i]); err == nil {
				err = cmp.Or(ctx.Err(), fn(info))
			} else {
				err = unlessAbsent(err)
			}
		}
		if err != nil {
			return err
		}
	}
}
