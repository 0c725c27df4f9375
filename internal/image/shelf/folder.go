package shelf

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	prefix, suffix = "ca-sbx-", ".tar.gz"
	draftSuffix    = ".part"
	// abandoned is how long a draft has not grown when its writer must have been killed.
	abandoned = time.Hour
)

// A Folder is a Shelf on this machine, by its absolute path.
type Folder string

func (f Folder) String() string { return string(f) }

func (f Folder) file(name string) string { return filepath.Join(string(f), prefix+name+suffix) }

// Has implements Shelf.
func (f Folder) Has(name string) bool {
	_, err := os.Stat(f.file(name))
	return err == nil
}

// Get implements Shelf. It dates the file, for Prune, if it may.
func (f Folder) Get(_ context.Context, _, name string, read func(io.Reader) error) error {
	if info, err := os.Stat(f.file(name)); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	file, err := os.Open(f.file(name))
	if err != nil {
		return err
	}
	defer file.Close()
	_ = os.Chtimes(file.Name(), time.Time{}, time.Now())
	return read(file)
}

// Put implements Shelf.
func (f Folder) Put(_ context.Context, name string, write func(io.Writer) error) error {
	if err := os.MkdirAll(string(f), 0o755); err != nil {
		return err
	}
	draft, err := os.CreateTemp(string(f), prefix+"*"+draftSuffix)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := cmp.Or(write(draft), draft.Chmod(0o644), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), f.file(name))
}

// Prune removes the least recently used of our files until the rest fit in budget, and returns their paths.
func (f Folder) Prune(budget int64, dryRun bool) (removed []string, err error) {
	entries, err := os.ReadDir(string(f))
	if errors.Is(err, fs.ErrNotExist) { // nothing has been put yet
		return nil, nil
	}
	var ours []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && strings.HasPrefix(info.Name(), prefix) {
			ours = append(ours, info)
		}
	}
	slices.SortFunc(ours, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range ours {
		goes := strings.HasSuffix(info.Name(), draftSuffix) && time.Since(info.ModTime()) > abandoned
		if strings.HasSuffix(info.Name(), suffix) {
			budget -= info.Size()
			goes = budget < 0
		}
		if file := filepath.Join(string(f), info.Name()); goes {
			if removed = append(removed, file); !dryRun {
				err = errors.Join(err, os.RemoveAll(file))
			}
		}
	}
	return removed, err
}
