package source

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/sandbox/sandbox/internal/source/gitfile"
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
	outer, known := s.tracked[strings.TrimSuffix(prefix, "/")]
	submodule := outer.mode == gitfile.ModeSubmodule
	if err := s.track(g, "", prefix); err != nil {
		return in, err
	}
	own := scope{rules: g.rules(in.base+prefix, s.user), foldCase: g.foldsCase(), base: in.base}
	if known && outer.mode == 0 {
		// The outer repository tracks files here, so git goes on with its rules.
		own = in
	}
	if g.path != "" {
		s.gitDirs[g.path] = true
	}
	if g.unusable == nil {
		return own, s.addGitDir(ctx, g, prefix)
	}
	note := fmt.Sprintf("%q was not copied: %v", prefix+".git", g.unusable)
	if prefix != "" && !submodule {
		s.notes = append(s.notes, note)
		in.rules = in.rules.With(in.base+prefix, g.exclude, in.foldCase)
		return in, nil
	}
	s.notes = append(s.notes, note+"; a new repository takes its place, without the history")
	return own, s.addNewGitDir(prefix, own.rules)
}

// track records the paths of g's index that lie under from, as lying under to.
func (s *scan) track(g *gitDir, from, to string) error {
	indexMode := !g.trustsModes()
	for _, e := range g.index {
		rel, ok := strings.CutPrefix(e.Path, from)
		if !ok {
			continue
		}
		rel = to + rel
		s.tracked[rel] = tracked{mode: e.Mode, hash: e.Hash, indexMode: indexMode}
		for end := strings.LastIndex(rel, "/"); end > 0; end = strings.LastIndex(rel[:end], "/") {
			if _, known := s.tracked[rel[:end]]; known {
				break
			}
			s.tracked[rel[:end]] = tracked{}
		}
		if len(s.tracked) > maxFiles {
			return errTooManyFiles
		}
	}
	return nil
}

// addGitDir puts g at prefix/.git, wherever it lies in the folder. So a
// submodule holds its own history, and needs no path in a config.
func (s *scan) addGitDir(ctx context.Context, g *gitDir, prefix string) error {
	var walk func(dir *os.Root, sub string) error
	walk = func(dir *os.Root, sub string) error {
		return eachEntry(ctx, dir, func(name string, kind fs.FileMode) error {
			if name = sub + name; !travels(name) || kind == fs.ModeSymlink {
				return nil
			}
			it := item{path: prefix + ".git/" + name, from: path.Join(g.path, name), kind: kind, git: true}
			return s.visit(dir, it, func(dir *os.Root) error { return walk(dir, name+"/") })
		})
	}
	dir, err := openDir(s.root, g.path)
	if err != nil {
		return err
	}
	defer dir.Close()
	s.items = append(s.items,
		item{path: prefix + ".git", kind: fs.ModeDir, git: true},
		item{path: prefix + ".git/config", text: g.safeConfig(), git: true})
	return walk(dir, "")
}

// addNewGitDir leaves a .git with no HEAD, which changes.Baseline makes into a
// repository. The rules from outside the folder go on applying in it.
func (s *scan) addNewGitDir(prefix string, rules *gitfile.Rules) error {
	s.items = append(s.items,
		item{path: prefix + ".git", kind: fs.ModeDir, git: true},
		item{path: prefix + ".git/info", kind: fs.ModeDir, git: true})
	return s.add(item{path: prefix + ".git/info/exclude", text: rules.Unanchored(), git: true})
}

// enclosingScope applies the checkout that the folder is a part of, if any.
func (s *scan) enclosingScope() (scope, error) {
	var none *gitfile.Rules
	alone := scope{rules: none.With("", s.user.excludes, false)}
	root, base := openEnclosing(s.root.Name())
	if root == nil {
		return alone, nil
	}
	defer root.Close()
	g := openGitDir(root, "", s.user)
	if g == nil {
		return alone, nil
	}
	if err := s.track(g, base, ""); err != nil {
		return alone, err
	}
	in := scope{rules: g.rules("", s.user), foldCase: g.foldsCase(), base: base}
	dir := ""
	for name := range strings.SplitSeq(strings.TrimSuffix(base, "/"), "/") {
		var err error
		if in.rules, err = withIgnoreFile(in, root, dir+".gitignore", dir); err != nil {
			return alone, fmt.Errorf("in %q: %w", root.Name(), err)
		}
		if in.ignored = in.ignored || in.rules.Ignored(dir+name, true); in.ignored && len(s.tracked) == 0 {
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
