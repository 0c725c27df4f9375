package archive

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"time"

	"github.com/sandbox/sandbox/internal/archive/gitfile"
	"github.com/sandbox/sandbox/internal/text"
)

// copyTime is the time that a copy of a file gets. The odd fraction tells it from an edit, and from a file
// that tar or unzip has dated. A file system that drops the fraction makes each copy look like an edit.
func copyTime(t time.Time) time.Time { return t.Truncate(time.Millisecond).Add(700 * time.Nanosecond) }

// isEdit reports whether the host's file old holds work that the staged entry name would destroy.
func (s *stage) isEdit(name string, old, fresh fs.FileInfo) bool {
	if s.scan.guests || !old.Mode().IsRegular() || old.Size() == 0 {
		return false
	}
	modified := old.ModTime()
	isNewer := modified.Truncate(time.Second).After(fresh.ModTime()) // docker's tar has whole seconds
	if !isNewer && (modified.Equal(copyTime(modified)) || modified.Before(s.sent)) {
		return false
	}
	return !s.sameContent(s.staged(name), s.final(name)) && !s.gitHas(s.final(name), old.Size())
}

// gitHas reports whether the index of the repository around a host's file has the file's bytes.
func (s *stage) gitHas(name string, size int64) bool {
	full := gitfile.RealPath(filepath.Join(s.top, name))
	top := workTreeOf(full)
	if top == "" {
		return false
	}
	if s.indexes[top] == nil {
		s.indexes[top] = readHostIndex(s.ctx, top)
	}
	index := s.indexes[top]
	blob := index.config.NewHash()
	fmt.Fprintf(blob, "blob %d\x00", size)
	tracked := index.blobs[full]
	return tracked != "" && hashFile(s.ctx, blob, s.host, name) == nil && string(blob.Sum(nil)) == tracked
}

// sameContent reports whether a and b are regular files with the same bytes.
func (s *stage) sameContent(a, b string) bool {
	first, errA := s.host.Lstat(a)
	second, errB := s.host.Lstat(b)
	if errA != nil || errB != nil || !(first.Mode() | second.Mode()).IsRegular() || first.Size() != second.Size() {
		return false
	}
	sumA, errA := Sum(s.ctx, s.host, a)
	sumB, errB := Sum(s.ctx, s.host, b)
	return errA == nil && errB == nil && sumA == sumB
}

// Sum is the SHA-256 of a file, in hex.
func Sum(ctx context.Context, root *os.Root, name string) (string, error) {
	sum := sha256.New()
	err := hashFile(ctx, sum, root, name)
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

func hashFile(ctx context.Context, sum io.Writer, root *os.Root, name string) error {
	file, err := root.OpenFile(name, readFlags, 0)
	if err != nil {
		return unreadable(name, err)
	}
	defer file.Close()
	_, err = io.Copy(sum, &meter{ctx: ctx, r: file, left: MaxBytes})
	return err
}

// saveEdit moves the host's file out of the copy's way, into a new folder that git passes over.
func (s *stage) saveEdit(name string) error {
	if s.savedIn == "" {
		dir := ".sandbox-replaced-" + rand.Text()[:10]
		if err := cmp.Or(s.host.Mkdir(dir, 0o700), s.host.WriteFile(dir+"/.gitignore", []byte("*\n"), 0o644)); err != nil {
			return err
		}
		s.savedIn = dir + "/files"
	}
	saved := path.Join(s.savedIn, s.final(name))
	s.saved = append(s.saved, strconv.Quote(s.final(name)))
	return cmp.Or(s.host.MkdirAll(path.Dir(saved), 0o755), s.host.Rename(s.final(name), saved))
}

// savedWarnings say where the edits went, if any did.
func (s *stage) savedWarnings() []string {
	if s == nil || len(s.saved) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("the copy replaced your edits to %s; your versions are in %q",
		text.Some(s.saved), filepath.Join(s.host.Name(), s.savedIn))}
}
