package live

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// Files maps slash-separated paths to contents.
type Files = map[string]string

// Txtar reads an archive whose files each begin with a "-- path --" line.
func Txtar(archive string) Files {
	files := Files{}
	for _, file := range txtar.Parse([]byte(archive)).Files {
		files[file.Name] = string(file.Data)
	}
	return files
}

// Write writes files under dir. One that starts with "#!" is executable.
func Write(t testing.TB, dir string, files Files) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, filepath.FromSlash(name))
		mode := os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		Check(t, os.WriteFile(path, []byte(content), mode))
	}
}

// ReadFile returns the content of a file that must exist.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	Check(t, err)
	return string(data)
}

// Folder writes files to a new folder and returns its path. Its name is unique,
// so its first create misses the cache.
func (e *Env) Folder(files Files) string {
	e.T.Helper()
	dir := e.mkdir(filepath.Join("work", Unique("repo")))
	Write(e.T, dir, files)
	return dir
}

// Repo is Folder with the files committed on the branch main.
func (e *Env) Repo(files Files) string {
	e.T.Helper()
	dir := e.Folder(nil)
	e.Git(dir, "init", "-q")
	e.Git(dir, "symbolic-ref", "HEAD", "refs/heads/main")
	e.Commit(dir, files)
	return dir
}

// Commit writes files, commits every change in dir and returns the commit's hash.
func (e *Env) Commit(dir string, files Files) string {
	e.T.Helper()
	Write(e.T, dir, files)
	e.Git(dir, "add", "-A")
	e.Git(dir, "commit", "-q", "--allow-empty", "-m", "Change files")
	return e.Git(dir, "rev-parse", "HEAD")
}

// Git runs the host's git in dir, free of the user's configuration. It must
// succeed, and Git returns its trimmed stdout.
func (e *Env) Git(dir string, args ...string) string {
	e.T.Helper()
	git := e.Program("git", append([]string{
		"-C", dir, "-c", "user.name=Test", "-c", "user.email=test@example.test", "-c", "protocol.file.allow=always",
	}, args...)...)
	git.Cmd.Env = append(git.Cmd.Env, "GIT_CONFIG_NOSYSTEM=1")
	return strings.TrimSpace(git.Run().Want(0).Stdout)
}
