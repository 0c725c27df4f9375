package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/sandbox/sandbox/internal/text"
)

// errNotRegular is for a link, FIFO, device, socket or directory in a file's place.
var errNotRegular = errors.New("not a regular file")

// openRegular opens a file that is not a link. It never waits, whatever has
// taken the file's place in the meantime.
func openRegular(root *os.Root, name string) (*os.File, fs.FileInfo, error) {
	for range 3 { // an editor may be saving by renaming over the file
		seen, err := root.Lstat(name)
		if err != nil {
			return nil, nil, err
		}
		if !seen.Mode().IsRegular() {
			break
		}
		f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return nil, nil, err
		}
		if opened, err := f.Stat(); err == nil && opened.Mode().IsRegular() && os.SameFile(seen, opened) {
			return f, opened, nil
		}
		f.Close()
	}
	return nil, nil, &fs.PathError{Op: "open", Path: name, Err: errNotRegular}
}

// openDir opens a directory. The final dot makes a FIFO in its place an error,
// and not a wait.
func openDir(root *os.Root, name string) (*os.Root, error) { return root.OpenRoot(name + "/.") }

func readRegular(root *os.Root, name string, limit int64) ([]byte, error) {
	f, info, err := openRegular(root, name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info.Size() > limit {
		return nil, fmt.Errorf("%q is larger than the limit of %d KiB", name, limit>>10)
	}
	data := make([]byte, info.Size())
	n, err := io.ReadFull(f, data)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], err
}

// decode takes a BOM and UTF-16, but keeps a lone CR: to git it is part of the
// line, as in the common rule for macOS's "Icon\r".
func decode(data []byte) string {
	if bytes.IndexByte(data, 0) >= 0 {
		return string(text.Decode(data))
	}
	return strings.TrimPrefix(string(data), "\uFEFF")
}

// isAbsent reports whether err means that there is no regular file to read.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNotRegular) || errors.Is(err, syscall.ENOTDIR)
}
