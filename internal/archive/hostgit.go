package archive

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/sandbox/sandbox/internal/archive/gitfile"
)

func isHostGitDir(dir string) bool {
	return isDotGit(filepath.Base(dir)) || isGitDir(func(mark string) bool {
		_, err := os.Lstat(filepath.Join(dir, mark))
		return err == nil
	})
}

// obeyedPaths lists, as foldPath spells them, the places that the user's
// repository with the work tree dir takes its hooks and its config from.
func obeyedPaths(dir string) (obeyed []string) {
	gitDir := filepath.Join(dir, ".git")
	if _, err := os.Lstat(gitDir); err != nil {
		return nil
	}
	if target, ok := strings.CutPrefix(readSmall(gitDir), "gitdir: "); ok {
		gitDir = gitfile.Resolve(dir, strings.TrimSpace(target))
	}
	common := gitfile.Resolve(gitDir, strings.TrimSpace(readSmall(filepath.Join(gitDir, "commondir"))))
	add := func(name string) {
		obeyed = append(obeyed, foldPath(name), foldPath(gitfile.RealPath(name)))
	}
	hookDirs := []string{filepath.Join(common, "hooks")}
	configs := []string{filepath.Join(common, "config"), filepath.Join(gitDir, "config.worktree")}
	const maxConfigs = 100 // includes can form a loop
	for i := 0; i < min(len(configs), maxConfigs); i++ {
		add(configs[i])
		for _, setting := range readConfig(configs[i]) {
			switch {
			case setting.Value == "":
			case setting.Includes():
				configs = append(configs, gitfile.Resolve(filepath.Dir(configs[i]), setting.Value))
			case setting.Is("core.hookspath"):
				hookDirs = append(hookDirs, gitfile.Resolve(dir, setting.Value))
			}
		}
	}
	for _, hookDir := range hookDirs {
		add(hookDir)
		hooks, _ := os.ReadDir(hookDir) // there may be none
		for _, hook := range hooks {
			if target, err := os.Readlink(filepath.Join(hookDir, hook.Name())); err == nil {
				add(gitfile.Resolve(gitfile.RealPath(hookDir), target))
			}
		}
	}
	return obeyed
}

// foldPath folds each element of a host path, and ends each with a slash.
func foldPath(name string) string {
	var folded strings.Builder
	for _, part := range elements(filepath.ToSlash(name)) {
		folded.WriteString(fold(part) + "/")
	}
	return folded.String()
}

func readConfig(name string) gitfile.Config { return gitfile.ParseConfig(readSmall(name)) }

// readSmall is empty for all but a regular file of a config's size.
func readSmall(name string) string {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > gitfile.MaxConfigBytes {
		return ""
	}
	data, _ := os.ReadFile(name)
	return strings.TrimPrefix(string(data), "\uFEFF")
}
