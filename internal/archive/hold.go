package archive

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/archive/gitfile"
)

// A guard takes out of a staged tree whatever would make git on the host run
// something, or replace a history that the host has. It judges each directory as it
// will be after the merge, and calls everything by its final name in the stage's host.
type guard struct {
	*stage
	obeyed []string // see obeyedPaths
}

// A site is where a directory lies.
type site struct {
	merges   bool   // the host has this directory already
	inGit    bool   // it is a git folder, or within one
	below    string // its path in that folder
	hashSize int
}

// amongModules is true of the folders that hold submodules' git folders.
func (at site) amongModules() bool { return at.inGit && strings.HasPrefix(at.below+"/", "modules/") }

// holdBack runs the guard. It leaves s.dirs and the links to what is still staged.
func (s *stage) holdBack() (err error) {
	if s.top, err = filepath.Abs(s.host.Name()); err == nil {
		s.top, err = filepath.EvalSymlinks(s.top)
	}
	if err != nil {
		return err
	}
	g := &guard{stage: s}
	children := []string{s.name}
	if s.name == "." {
		if children, err = readNames(s.host, s.tree); err != nil {
			return err
		}
	}
	for dir := s.top; ; dir = filepath.Dir(dir) {
		if g.hasHistory(dir) {
			return nothingCopied(path.Join(s.host.Name(), s.name), ownHistory)
		}
		if dir == filepath.Dir(dir) {
			break
		}
		g.obeyed = append(g.obeyed, obeyedPaths(filepath.Dir(dir))...)
	}
	err = g.dir(".", children, site{merges: true})
	gone := func(e entry) bool { return !s.has(s.staged(e.name)) }
	s.dirs, s.scan.links = slices.DeleteFunc(s.dirs, gone), slices.DeleteFunc(s.scan.links, gone)
	return err
}

func (s *stage) has(name string) bool {
	_, err := s.host.Lstat(name)
	return err == nil
}

// hasHistory reports whether a path on the host is a git folder that is not empty, or a .git that leads to one.
func (g *guard) hasHistory(name string) bool {
	info, err := os.Lstat(name)
	if err != nil || !info.IsDir() {
		return err == nil && isDotGit(filepath.Base(name))
	}
	return isHostGitDir(name) && !g.isEmpty(name)
}

// isEmpty reports whether a directory on the host is known to hold nothing but the stage.
func (g *guard) isEmpty(name string) bool {
	entries, err := os.ReadDir(name)
	return err == nil && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != g.temp })
}

func (g *guard) onHost(final string) string { return filepath.Join(g.top, filepath.FromSlash(final)) }

// inTree is the staged tree's name for an entry.
func (g *guard) inTree(final string) string {
	if g.name == "." {
		return final
	}
	return path.Join(".", strings.TrimPrefix(final, g.name))
}

func (g *guard) dir(final string, children []string, at site) error {
	if at.merges {
		g.obeyed = append(g.obeyed, obeyedPaths(g.onHost(final))...)
	}
	holdMarks := false
	if !at.inGit || at.amongModules() {
		named := isDotGit(filepath.Base(g.onHost(final)))
		willBe := isGitDir(func(mark string) bool {
			return slices.ContainsFunc(children, func(name string) bool { return strings.EqualFold(fold(name), mark) }) ||
				at.merges && g.has(path.Join(final, mark))
		})
		// What the host has there already may be an earlier copy's.
		if holdMarks = !named && willBe && at.merges && !g.isEmpty(g.onHost(final)); named || willBe && !holdMarks {
			return g.gitDir(final, children)
		}
	}
	for _, child := range children {
		var err error
		if holdMarks && isGitMark(child) {
			err = g.hold(path.Join(final, child), makesGit)
		} else {
			err = g.entry(final, child, at)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// gitDir gives a new repository a config that says only how the history is stored.
func (g *guard) gitDir(final string, children []string) error {
	name := path.Join(final, "config")
	config := readConfig(g.onHost(g.staged(g.inTree(name))))
	for _, child := range children {
		if err := g.entry(final, child, site{inGit: true, hashSize: config.NewHash().Size()}); err != nil {
			return err
		}
	}
	if !slices.Contains(children, "config") {
		return nil
	}
	return describe(name, g.host.WriteFile(g.staged(g.inTree(name)), []byte(config.Format()), 0o644))
}

func (g *guard) entry(dir, child string, at site) error {
	final := path.Join(dir, child)
	staged := g.staged(g.inTree(final))
	info, err := g.host.Lstat(staged)
	if err != nil || g.ctx.Err() != nil {
		return errors.Join(describe(final, err), context.Cause(g.ctx))
	}
	at.below = path.Join(at.below, child)
	switch {
	case at.merges && (info.IsDir() || isDotGit(child)) && g.hasHistory(g.onHost(final)):
		return g.hold(final, ownHistory)
	case isDotGit(child) && (child != ".git" || !info.IsDir()),
		at.inGit && (isLink(info) || !isHistory(at.below) && (!at.amongModules() || !info.IsDir())):
		return g.hold(final, notHistory)
	case g.isObeyed(final, info):
		return g.hold(final, gitRuns)
	case at.inGit && indexName().MatchString(at.below) && !g.isSafeIndex(staged, info, at.hashSize):
		return g.hold(final, badIndex)
	case !info.IsDir():
		return nil
	}
	children, err := readNames(g.host, staged)
	if err != nil {
		return describe(final, err)
	}
	if at.merges {
		old, err := g.host.Lstat(final)
		at.merges = err == nil && old.IsDir()
	}
	return g.dir(final, children, at)
}

// isObeyed is true within an obeyed path, and of a link on the way to one.
func (g *guard) isObeyed(final string, info fs.FileInfo) bool {
	name := foldPath(g.onHost(final))
	return slices.ContainsFunc(g.obeyed, func(obeyed string) bool {
		return strings.HasPrefix(name, obeyed) || isLink(info) && strings.HasPrefix(obeyed, name)
	})
}

func (g *guard) isSafeIndex(staged string, info fs.FileInfo, hashSize int) bool {
	file, err := g.host.Open(staged)
	if err != nil {
		return false
	}
	defer file.Close()
	return checkIndex(g.ctx, io.NewSectionReader(file, 0, info.Size()), hashSize) == nil
}

// hold unstages an entry, and says so unless the host has the same already.
func (g *guard) hold(final, why string) error {
	name := g.inTree(final)
	if name == "." {
		return nothingCopied(final, why)
	}
	if !g.same(g.staged(name), final) {
		g.scan.drop(name, why)
	}
	return describe(final, g.host.RemoveAll(g.staged(name)))
}

// same reports whether merging staged would leave final as it is.
func (g *guard) same(staged, final string) bool {
	fresh, freshErr := g.host.Lstat(staged)
	switch {
	case freshErr != nil || g.ctx.Err() != nil:
		return false
	case fresh.IsDir():
		children, err := readNames(g.host, staged)
		differs := func(child string) bool { return !g.same(staged+"/"+child, final+"/"+child) }
		return err == nil && !slices.ContainsFunc(children, differs)
	case isLink(fresh):
		a, _ := g.host.Readlink(staged)
		b, err := g.host.Readlink(final)
		return err == nil && a == b
	}
	return fresh.Size() <= gitfile.MaxConfigBytes && g.sameContent(staged, final)
}
