package image

import (
	"archive/tar"
	"context"
	"crypto/sha512"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
)

const (
	downloadsDir = "downloads"
	maxDownload  = 64 << 20
	maxDownloads = 2 << 30
)

// A downloadStore keeps packages in the state folder, each under the hash that we took of it. No container mounts it:
// an installer is given copies of those that its lockfile names. It only saves work, so its own failures are misses.
type downloadStore struct {
	*Store
	dir    string
	wanted stack.Downloads
}

// downloadsFor has a store only for an install whose downloads any other could make too: one
// that has no login, and reaches no private host but the user's mirrors.
func (s *Store) downloadsFor(req Request, plan stack.Plan) *downloadStore {
	if len(plan.Downloads.Files) == 0 || len(req.Net.Secrets()) > 0 || !req.Settings.Guarded ||
		len(req.Settings.InstallAllow) > 0 {
		return nil
	}
	dir, err := state.Dir(s.engine.Env, downloadsDir, s.downloadsOwner(), shortSum([]byte(req.Net.Mirrors())))
	if err != nil {
		return nil
	}
	return &downloadStore{s, dir, plan.Downloads}
}

func (s *Store) downloadsOwner() string { return shortSum([]byte(s.engine.Namespace)) }

func (d *downloadStore) file(sum [64]byte) string {
	return filepath.Join(d.dir, fmt.Sprintf("%x", sum))
}

// missing reports whether the store lacks any, and whether it lacks all.
func (d *downloadStore) missing() (some, all bool) {
	all = true
	for _, sum := range d.wanted.Files {
		_, err := os.Stat(d.file(sum))
		some, all = some || err != nil, all && err != nil
	}
	return some, all
}

// give puts those that the store has into the HOME of an installer that has yet to start.
func (d *downloadStore) give(ctx context.Context, installer string) error {
	if _, all := d.missing(); all {
		return nil
	}
	return d.copyIn(ctx, installer, sandbox.HomeDir, func(w *tar.Writer) error {
		add := inputWriter(w)
		for name, sum := range d.wanted.Files {
			data, err := os.ReadFile(d.file(sum))
			if err != nil || sha512.Sum512(data) != sum {
				_ = os.Remove(d.file(sum))
				continue
			}
			_ = os.Chtimes(d.file(sum), time.Time{}, time.Now())
			if err := add(stack.File{Path: path.Join(d.wanted.Dir, name), Data: data}); err != nil {
				return err
			}
		}
		return nil
	})
}

// take keeps those that a finished installer has, and that are what the lockfile says.
func (d *downloadStore) take(ctx context.Context, installer string) {
	if some, _ := d.missing(); !some {
		return
	}
	room := int64(maxDownloads)
	_ = d.copyOut(ctx, installer, path.Join(sandbox.HomeDir, d.wanted.Dir), func(r io.Reader) error {
		return archive.Each(r, func(entry *tar.Header, content io.Reader) error {
			_, name, _ := strings.Cut(entry.Name, "/")
			want, locked := d.wanted.Files[name]
			if _, err := os.Stat(d.file(want)); !locked || err == nil || entry.Size > min(maxDownload, room) {
				return nil
			}
			data, err := io.ReadAll(content)
			if sum := sha512.Sum512(data); err == nil && sum == want {
				room -= entry.Size
				_ = os.WriteFile(d.file(sum), data, 0o600) // give finds one that was cut short
			}
			return err
		})
	})
	d.trim()
}

// trim removes the least recently used, down to the limit.
func (d *downloadStore) trim() {
	entries, _ := os.ReadDir(d.dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, file := range files {
		if total += file.Size(); total > maxDownloads {
			_ = os.Remove(filepath.Join(d.dir, file.Name()))
		}
	}
}

// forgetDownloads goes with a prune of all the images.
func (s *Store) forgetDownloads() {
	if dir, err := state.Path(s.engine.Env, downloadsDir, s.downloadsOwner()); err == nil {
		_ = os.RemoveAll(dir)
	}
}
