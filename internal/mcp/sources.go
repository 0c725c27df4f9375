package mcp

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/source"
)

func withoutCredentials(config box.Config) box.Config {
	config.Env = hostenv.Env(config.Env).With(source.TokenVariable, "")
	return config
}

// resolveRoots returns the real paths of the roots. Some clients start a server
// in the home folder or at the top, which nobody means to open to a model.
func resolveRoots(env hostenv.Env, named []string) (roots []string, err error) {
	for _, root := range named {
		dir, err := realFolder(root)
		if err != nil {
			return nil, sandbox.Usagef("--root: %v", err)
		}
		roots = append(roots, dir)
	}
	if len(named) > 0 {
		return roots, nil
	}
	here, err := realFolder(".")
	if err != nil {
		return nil, err
	}
	home, _ := env.Home()
	if home, err := filepath.EvalSymlinks(home); here == filepath.Dir(here) || err == nil && within(home, here) {
		return nil, nil
	}
	return []string{here}, nil
}

func realFolder(name string) (string, error) {
	dir, err := filepath.Abs(name)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", name)
	}
	return dir, nil
}

func within(name, dir string) bool {
	rel, err := filepath.Rel(dir, name)
	return err == nil && filepath.IsLocal(rel)
}

// admit checks a source that the model named. It returns what to create from,
// and whether the user's git credentials may go there.
func (s *server) admit(arg string) (admitted string, trusted bool, err error) {
	src, err := source.Parse(arg)
	switch {
	case err == nil && !src.IsFolder() && s.FoldersOnly:
		return "", false, errors.New("this server takes only folders, as the user chose")
	case err == nil && !src.IsFolder():
		isItsHost := func(host string) bool { return strings.EqualFold(host, src.Host()) }
		return arg, slices.ContainsFunc(s.GitHosts, isItsHost), nil
	case len(s.Roots) == 0:
		return "", false, errors.New("the source is not an https or ssh URL, and this server may read no folder: " +
			"it was started in or above the home folder, so the user must give it a root")
	}
	name := arg
	if !filepath.IsAbs(name) {
		name = filepath.Join(s.Roots[0], name)
	}
	// One message for all, so that it tells nothing of what lies outside.
	dir, err := realFolder(name)
	if arg == "" || err != nil || !slices.ContainsFunc(s.Roots, func(root string) bool { return within(dir, root) }) {
		return "", false, fmt.Errorf(
			"the source must be an https or ssh URL, or a folder that exists within the server's roots: %s",
			strings.Join(s.Roots, ", "))
	}
	return dir, false, nil
}
