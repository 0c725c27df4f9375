package archive

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
)

// maxHops is the longest chain of links that any system follows.
const maxHops = 63

// commit moves the staged tree into place. Conflicts are found first, so a
// refusal changes nothing. The moves are not cancelled: they are quick, and
// half a tree is worse than a late exit.
func (s *stage) commit() error {
	s.leave()
	s.makeLinks()
	if !s.scan.guests {
		if err := s.holdBack(); err != nil {
			return err
		}
	}
	_, err := s.host.Lstat(s.name)
	merging := err == nil
	if merging {
		if err := s.dropLinksThroughHost(); err != nil {
			return err
		}
		if err := s.merge(".", false); err != nil {
			return err
		}
	}
	if err := context.Cause(s.ctx); err != nil {
		return err
	}
	if err := s.merge(".", true); err != nil {
		return err
	}
	for _, dir := range s.dirs {
		if dir.name != "." || !merging {
			s.finishDir(dir)
		}
	}
	return nil
}

func (s *stage) makeLinks() {
	s.scan.links = slices.DeleteFunc(s.scan.links, func(link entry) bool {
		err := s.host.Symlink(link.target, s.staged(link.name))
		if err != nil { // Windows wants a privilege for this
			s.scan.drop(link.name, "a link that cannot be made here: "+errors.Unwrap(err).Error())
		}
		return err != nil
	})
}

// dropLinksThroughHost removes the staged links that would lead through a link
// that the destination already has, which may point anywhere.
func (s *stage) dropLinksThroughHost() error {
	stays := func(link entry) bool { return s.ctx.Err() != nil || s.resolvesInCopy(link) }
	for _, link := range slices.DeleteFunc(s.scan.links, stays) { // all are judged before any is removed
		s.scan.drop(link.name, badLink)
		if err := s.host.Remove(s.staged(link.name)); err != nil {
			return describe(link.name, err)
		}
	}
	return context.Cause(s.ctx)
}

// resolvesInCopy follows link through the tree as it will be after the merge.
func (s *stage) resolvesInCopy(link entry) bool {
	at, rest := path.Dir(link.name), elements(link.target)
	for hops := 0; len(rest) > 0; {
		at, rest = path.Join(at, rest[0]), rest[1:]
		info, err := s.host.Lstat(s.staged(at))
		if errors.Is(err, fs.ErrNotExist) {
			if info, err = s.host.Lstat(s.final(at)); err == nil && isLink(info) {
				return false
			}
		}
		switch {
		case err != nil:
			return errors.Is(err, fs.ErrNotExist)
		case isLink(info):
			target, err := s.host.Readlink(s.staged(at))
			if hops++; err != nil || hops > maxHops {
				return false
			}
			at, rest = path.Dir(at), append(elements(target), rest...)
		case !info.IsDir():
			return true
		}
	}
	return true
}

// merge moves the staged entry name over what is in its place, or, unless
// move is set, only checks that it could.
func (s *stage) merge(name string, move bool) error {
	old, err := s.host.Lstat(s.final(name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return describe(name, err)
	}
	if err == nil {
		fresh, err := s.host.Lstat(s.staged(name))
		switch {
		case err != nil:
			return describe(name, err)
		case old.IsDir() && fresh.IsDir():
			return s.mergeDir(name, old.Mode(), move)
		case old.IsDir(), fresh.IsDir() && !isLink(old):
			return conflict(s.final(name), fresh.IsDir())
		case fresh.IsDir() && move:
			if err := s.host.Remove(s.final(name)); err != nil {
				return describe(name, err)
			}
		case !move && s.isEdit(name, old, fresh):
			s.edits[name] = true
		case s.edits[name]:
			if err := s.saveEdit(name); err != nil {
				return describe(name, err)
			}
		}
	}
	if !move {
		return nil
	}
	return describe(name, s.host.Rename(s.staged(name), s.final(name)))
}

func (s *stage) mergeDir(name string, mode fs.FileMode, move bool) error {
	// An earlier copy may have left this directory read-only.
	if move && mode&0o200 == 0 && s.host.Chmod(s.final(name), mode|0o200) == nil {
		defer func() { _ = s.host.Chmod(s.final(name), mode) }()
	}
	children, err := readNames(s.host, s.staged(name))
	for i := 0; err == nil && i < len(children); i++ {
		err = s.merge(path.Join(name, children[i]), move)
	}
	return err
}

// finishDir gives a directory the time and the read-only mode that would have
// been lost to, or stood in the way of, writing its contents.
func (s *stage) finishDir(dir entry) {
	name := s.final(dir.name)
	_ = s.host.Chtimes(name, dir.modTime, dir.modTime)
	if dir.perm&0o200 != 0 {
		return
	}
	if info, err := s.host.Lstat(name); err == nil {
		_ = s.host.Chmod(name, info.Mode()&^0o222)
	}
}

// isLink counts Windows junctions, which Go reports as irregular.
func isLink(info fs.FileInfo) bool { return info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 }

// readNames lists a directory in order.
func readNames(root *os.Root, name string) ([]string, error) {
	dir, err := root.OpenFile(name, readFlags, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	slices.Sort(names)
	return names, err
}
