package archive

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandbox/sandbox/internal/archive/gitfile"
)

const maxHostIndexBytes = 64 << 20

func isHostGitDir(dir string) bool {
	return isDotGit(filepath.Base(dir)) || isGitDir(func(mark string) bool {
		_, err := os.Lstat(filepath.Join(dir, mark))
		return err == nil
	})
}

// gitDirs returns the git folder of a work tree, and the one that all of its repository's work trees share.
func gitDirs(top string) (gitDir, common string) {
	gitDir = filepath.Join(top, ".git")
	if target, ok := strings.CutPrefix(readSmall(gitDir), "gitdir: "); ok {
		gitDir = gitfile.Resolve(top, strings.TrimSpace(target))
	}
	return gitDir, gitfile.Resolve(gitDir, strings.TrimSpace(readSmall(filepath.Join(gitDir, "commondir"))))
}

// workTreeOf returns the nearest folder above an absolute path that has a .git, or "".
func workTreeOf(name string) string {
	for dir := filepath.Dir(name); dir != name; name, dir = dir, filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return ""
}

// A hostIndex is what one of the user's repositories tracks.
type hostIndex struct {
	config gitfile.Config
	blobs  map[string]string // raw hashes, by absolute path
}

// readHostIndex gives no blobs for an index that cannot be read.
func readHostIndex(ctx context.Context, top string) *hostIndex {
	gitDir, common := gitDirs(top)
	index := &hostIndex{config: readConfig(filepath.Join(common, "config")), blobs: map[string]string{}}
	open := func(name string) (*io.SectionReader, error) {
		data := readUpTo(filepath.Join(gitDir, name), maxHostIndexBytes)
		return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), nil
	}
	file, _ := open("index")
	err := gitfile.ReadIndex(ctx, file, index.config.NewHash().Size(), open, func(e gitfile.IndexEntry) error {
		index.blobs[filepath.Join(top, e.Path)] = e.Hash
		return nil
	})
	if err != nil {
		clear(index.blobs)
	}
	return index
}

// obeyedPaths lists, as foldPath spells them, the places that the user's
// repository with the work tree dir takes its hooks and its config from.
func obeyedPaths(dir string) (obeyed []string) {
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil {
		return nil
	}
	gitDir, common := gitDirs(dir)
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

func readSmall(name string) string {
	return strings.TrimPrefix(string(readUpTo(name, gitfile.MaxConfigBytes)), "\uFEFF")
}

// readUpTo is empty for all but a regular file within the limit.
func readUpTo(name string, limit int64) []byte {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return nil
	}
	data, _ := os.ReadFile(name)
	return data
}
