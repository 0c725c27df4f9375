package archive

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/sandbox"
)

// ExtractPath writes r, the archive of the box's path source, to dest by the
// rules of `docker cp`. If dest is a directory the tree goes inside it as
// RootName(source), whatever the archive calls it, so a box that makes its own
// tar cannot choose which file is written. Otherwise the tree takes dest's name.
//
// Nothing at dest changes until r has been read to a clean end. A link that is
// in the way is replaced, never followed. A file that may be the user's work is moved aside
// first: any that differs, unless it is an earlier copy or git has its bytes. If all of dest itself
// went into the box, sent says when, and what is older is no such work; otherwise it is zero.
// The warnings name the files that were moved, and each entry that was left out.
func ExtractPath(ctx context.Context, r io.Reader, source, dest string, sent time.Time) (warnings []string, err error) {
	return extract(newScanner(ctx, r), RootName(source), dest, sent)
}

// Seed is ExtractPath for a sandbox's own new folder, where the tree belongs to
// the guest: its symbolic links are kept wherever they point, and its .git whole. Every name is
// relative to dest, with or without a root entry.
func Seed(ctx context.Context, r io.Reader, dest string) (warnings []string, err error) {
	scan := newScanner(ctx, r)
	scan.root, scan.guests = ".", true
	return extract(scan, ".", dest, time.Time{})
}

// CheckDirectory says why a directory's contents could not be extracted to
// dest, for a caller that has work to do first.
func CheckDirectory(dest string) error {
	st, err := newStage(dest, ".", true)
	if err != nil {
		return err
	}
	return st.close()
}

func extract(scan *scanner, rootName, dest string, sent time.Time) (warnings []string, err error) {
	var st *stage
	defer func() {
		if st != nil {
			err = errors.Join(err, st.close())
		}
	}()
	err = scan.each(func(e entry) (err error) {
		if st == nil {
			if st, err = newStage(dest, rootName, e.name != "." || e.kind == tar.TypeDir); err != nil {
				return err
			}
			st.ctx, st.scan, st.sent = scan.ctx, scan, sent
		}
		return st.add(e)
	})
	if err == nil && st != nil {
		err = st.commit()
	}
	if err != nil {
		return st.savedWarnings(), err
	}
	return append(scan.report(), st.savedWarnings()...), nil
}

// place returns the existing directory that receives a tree, and the tree's
// name in it. Only links that the user wrote into dest are followed, and only
// to a directory.
func place(dest, rootName string, isDir bool) (dir, name string, err error) {
	if dest == "" {
		return "", "", errors.New("the destination is empty")
	}
	if rootName == "." && !isDir || !plain([]string{rootName}) {
		return "", "", fmt.Errorf("cannot copy to %q: the source has no name that a file can take", dest)
	}
	if info, err := os.Stat(dest); err == nil && info.IsDir() {
		return dest, rootName, nil
	}
	dest = filepath.FromSlash(dest)
	trimmed := strings.TrimRight(dest, string(filepath.Separator))
	dir, name = filepath.Split(trimmed)
	if name == "." && dir != "" { // "new/." is "new/"
		return place(dir, rootName, isDir)
	}
	if dir == "" {
		dir = "."
	}
	info, err := os.Lstat(trimmed)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(dir); err != nil {
			return "", "", noDirectory(dir)
		}
		if trimmed != dest && !isDir {
			return "", "", noDirectory(dest)
		}
	case err != nil:
		return "", "", err
	case !info.Mode().IsRegular():
		return "", "", sandbox.WithHint(fmt.Errorf("the destination %q is a link or a special file", dest),
			"name a regular file or a directory, or - for a tar on stdout")
	case isDir:
		return "", "", conflict(dest, true)
	case trimmed != dest:
		return "", "", noDirectory(dest)
	}
	return dir, name, nil
}

func noDirectory(dir string) error {
	return sandbox.WithHint(fmt.Errorf("the destination directory %q does not exist", dir), "create it first")
}

func conflict(name string, withDir bool) error {
	err := fmt.Errorf("cannot overwrite the directory %q with a file", name)
	if withDir {
		err = fmt.Errorf("cannot overwrite the file %q with a directory", name)
	}
	return sandbox.WithHint(err, "move it away, or choose another destination")
}
