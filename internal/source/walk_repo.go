package source

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/sandbox/sandbox/internal/archive/gitfile"
)

// enterRepo takes in the repository at prefix, if there is one.
func (s *scan) enterRepo(ctx context.Context, prefix string, in scope) (scope, error) {
	g := openGitDir(s.root, prefix, s.user)
	if g == nil {
		return in, nil
	}
	return s.addRepo(ctx, g, prefix, in)
}

func (s *scan) addRepo(ctx context.Context, g *gitDir, prefix string, in scope) (scope, error) {
	s.repos++
	if g.outside {
		s.opened = append(s.opened, g)
	}
	outer, known := s.tracked.get(strings.TrimSuffix(prefix, "/"))
	if err := s.track(ctx, g, "", prefix); err != nil {
		return in, err
	}
	own := in
	// Where the outer repository tracks files, git goes on with its rules.
	if !known || outer.is(trackedFile|trackedSubmodule) {
		var err error
		if own, err = s.repoScope(g, in.base+prefix, in); err != nil {
			return in, err
		}
	}
	if g.path != "" && !g.outside {
		s.gitDirs[g.path] = true
	}
	if g.unusable == nil {
		return own, s.addGitDir(ctx, g, prefix)
	}
	if prefix != "" && !outer.is(trackedSubmodule) {
		s.note("%q was not copied: %v", prefix+".git", g.unusable)
		return in.with(in.base+prefix, g.exclude)
	}
	s.note("%q was not copied: %v; a new repository takes its place, without the history", prefix+".git", g.unusable)
	return own, s.addNewGitDir(prefix, own.rules)
}

// repoScope is the scope at the top of g's work tree, before its .gitignore.
func (s *scan) repoScope(g *gitDir, dir string, outer scope) (scope, error) {
	in, err := scope{held: outer.held, foldCase: g.foldsCase(), base: outer.base}.with(dir, s.user.excludes)
	if err != nil {
		return in, err
	}
	return in.with(dir, g.exclude)
}

// track records the paths of g's index that lie under from, as lying under to.
// An index that cannot be read makes g unusable.
func (s *scan) track(ctx context.Context, g *gitDir, from, to string) (refusal error) {
	var flags tracked
	if !g.trustsModes() {
		flags = indexHasMode
	}
	err := g.readIndex(ctx, func(e gitfile.IndexEntry) error {
		g.indexed++
		g.parsed += int64(len(e.Path))
		if rel, ok := strings.CutPrefix(e.Path, from); ok {
			e.Path = to + rel
			refusal = s.tracked.add(e, flags)
		}
		return refusal
	})
	g.unusable = cmp.Or(g.unusable, err)
	return cmp.Or(ctx.Err(), refusal, s.parsed(g.parsed))
}

// addGitDir puts g at prefix/.git, wherever it lies in the folder. So a
// submodule holds its own history, and needs no path in a config.
func (s *scan) addGitDir(ctx context.Context, g *gitDir, prefix string) error {
	partial := false
	var walk func(dir *os.Root, top, sub string) error
	walk = func(dir *os.Root, top, sub string) error {
		return eachEntry(ctx, dir, func(info fs.FileInfo) error {
			name := sub + info.Name()
			if !travels(name) || info.Mode().Type() == fs.ModeSymlink || g.place(name) != top+"/"+name {
				return nil
			}
			partial = partial || strings.HasSuffix(name, ".promisor")
			it := item{path: prefix + ".git/" + name, from: path.Join(top, name), root: g.root, git: true}
			return s.visit(dir, it, info, func(dir *os.Root) error { return walk(dir, top, name+"/") })
		})
	}
	walkFrom := func(top string) error {
		dir, err := openDir(g.root, top)
		if err != nil {
			return err
		}
		defer dir.Close()
		return walk(dir, top, "")
	}
	s.items = append(s.items,
		item{path: prefix + ".git", kind: fs.ModeDir, git: true},
		item{path: prefix + ".git/config", text: g.safeConfig(), git: true})
	err := walkFrom(g.path)
	if err == nil && g.linked != "" {
		err = walkFrom(g.linked)
	}
	if partial {
		s.note("%q is a partial clone: the box has its commits, but not the old versions of files that it never fetched, "+
			"so `git log -p`, `git blame` and a checkout of another commit may fail there; a full clone has them all",
			prefix+".git")
	}
	return err
}

// addNewGitDir leaves a .git with no HEAD, which changes.Baseline makes into a
// repository. The rules from outside the folder go on applying in it.
func (s *scan) addNewGitDir(prefix string, rules *gitfile.Rules) error {
	s.items = append(s.items,
		item{path: prefix + ".git", kind: fs.ModeDir, git: true},
		item{path: prefix + ".git/info", kind: fs.ModeDir, git: true})
	return s.add(item{path: prefix + ".git/info/exclude", text: rules.Unanchored(), git: true}, 0)
}

// enclosingScope applies the checkout that the folder is a part of, if any.
func (s *scan) enclosingScope(ctx context.Context) (scope, error) {
	alone, err := scope{}.with("", s.user.excludes)
	if err != nil {
		return alone, err
	}
	root, base := openEnclosing(s.root.Name())
	if root == nil {
		return alone, nil
	}
	defer root.Close()
	g := openGitDir(root, "", s.user)
	if g == nil {
		return alone, nil
	}
	defer g.close()
	if err := s.track(ctx, g, base, ""); err != nil {
		return alone, err
	}
	in, err := s.repoScope(g, "", scope{base: base})
	if err != nil {
		return alone, err
	}
	dir := ""
	for name := range strings.SplitSeq(strings.TrimSuffix(base, "/"), "/") {
		if in, err = s.withIgnoreFile(in, root, dir+".gitignore", dir); err == nil {
			in.ignored, err = s.ignores(in, dir+name, true)
		}
		if err != nil {
			return alone, fmt.Errorf("in %q: %w", root.Name(), err)
		}
		if in.ignored && len(s.tracked.paths) == 0 {
			// The checkout disowns the folder, yet the user named it.
			return alone, nil
		}
		dir += name + "/"
	}
	return in, nil
}

// openEnclosing finds the nearest folder above dir that has a .git.
func openEnclosing(dir string) (root *os.Root, base string) {
	for parent := filepath.Dir(dir); parent != dir; dir, parent = parent, filepath.Dir(parent) {
		base = filepath.Base(dir) + "/" + base
		if _, err := os.Lstat(filepath.Join(parent, ".git")); err == nil {
			root, _ = os.OpenRoot(parent)
			return root, base
		}
	}
	return nil, ""
}
