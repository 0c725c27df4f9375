package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// maxPath is Linux's limit, without the closing NUL.
const maxPath = 4095

func checkPath(name string) error {
	switch {
	case name == "" || strings.ContainsRune(name, 0):
		return sandbox.Usagef("%q is not a path", name)
	case len(name) > maxPath:
		return sandbox.Usagef("the path %.40q... has %d bytes, and the limit is %d", name, len(name), maxPath)
	}
	return nil
}

func (b *Box) filer(name string) (sandbox.Filer, error) {
	filer, err := capability[sandbox.Filer](b, "reading and writing files")
	return filer, cmp.Or(checkPath(name), err)
}

// ReadFile writes one of the box's files to w. A relative name starts at the
// repository, here as in every call. For a missing file the error is fs.ErrNotExist.
func (b *Box) ReadFile(ctx context.Context, name string, w io.Writer) error {
	filer, err := b.filer(name)
	if err != nil {
		return err
	}
	return filer.ReadFile(ctx, b.ID, name, w)
}

// WriteFile replaces one of the box's files with all of r, making its parent
// folders. An old file keeps its permissions, and after a failure its content.
func (b *Box) WriteFile(ctx context.Context, name string, r io.Reader) error {
	filer, err := b.filer(name)
	if err != nil {
		return err
	}
	if namesFolder(name) {
		return sandbox.Usagef("%q names a folder; add the file's name", name)
	}
	return filer.WriteFile(ctx, sandbox.WriteRequest{ID: b.ID, Path: name, Data: r})
}

func namesFolder(name string) bool {
	last := name[strings.LastIndex(name, "/")+1:]
	return last == "" || last == "." || last == ".."
}

// Put copies a file or a folder of the host into the box, making parent folders.
// If to is a folder, or ends in a slash, the copy goes inside it; a from that
// ends in "/." stands for a folder's contents. Links within a folder are copied
// as links, and a folder's copy replaces no file that was edited in the box.
func (b *Box) Put(ctx context.Context, from, to string) error {
	filer, err := b.filer(to)
	if err = cmp.Or(checkPath(from), err); err != nil {
		return err
	}
	info, err := os.Stat(from)
	if err != nil {
		return fmt.Errorf("cannot read %q: %w", from, errors.Unwrap(err))
	}
	inside := strings.TrimSuffix(to, "/") + "/" + path.Base(filepath.ToSlash(from))
	contents := archive.RootName(filepath.ToSlash(from)) == "."
	if namesFolder(to) && !contents {
		to = inside
	}
	switch {
	case info.Mode().IsRegular():
		if err = b.putFile(ctx, filer, from, to, info.Mode()); errors.Is(err, sandbox.ErrIsDir) && to != inside {
			err = b.putFile(ctx, filer, from, inside, info.Mode())
		}
		return err
	case !info.IsDir():
		return sandbox.WithHint(fmt.Errorf("%q is neither a file nor a folder", from),
			"pipe it to `sandbox put <id> - <boxPath>`")
	case to != inside && !contents && errors.Is(filer.ReadFile(ctx, b.ID, to, io.Discard), sandbox.ErrIsDir):
		to = inside
	}
	root, err := os.OpenRoot(from)
	if err != nil {
		return err
	}
	defer root.Close()
	warnings, err := filer.CopyIn(ctx, b.ID, to, root)
	b.client.warnAll("", warnings)
	return err
}

func (b *Box) putFile(ctx context.Context, filer sandbox.Filer, from, to string, mode fs.FileMode) error {
	file, err := os.Open(from)
	if err != nil {
		return fmt.Errorf("cannot read %q: %w", from, errors.Unwrap(err))
	}
	defer file.Close()
	if runtime.GOOS == "windows" { // it has no execute bit to carry over
		mode = 0
	}
	return filer.WriteFile(ctx, sandbox.WriteRequest{ID: b.ID, Path: to, Data: file, Mode: mode.Perm(), HostHasIt: true})
}

// Get copies a file or a folder of the box to the host, by the rules of
// `docker cp`. Setuid bits, devices and links that point out of the copy do not
// land, and each entry that is left out is a warning. So is a host's file that differs, unless git
// has its bytes or it is an earlier copy: it is replaced, and kept in a folder that the warning names.
func (b *Box) Get(ctx context.Context, from, to string) error {
	if err := checkPath(to); err != nil {
		return err
	}
	return b.copyOut(ctx, from, func(r io.Reader) ([]string, error) {
		return archive.ExtractPath(ctx, r, from, to, time.Time{})
	})
}

// GetTar is Get into a tar stream.
func (b *Box) GetTar(ctx context.Context, from string, w io.Writer) error {
	return b.copyOut(ctx, from, func(r io.Reader) ([]string, error) { return archive.Filter(ctx, w, r, from) })
}

func (b *Box) copyOut(ctx context.Context, from string, consume func(io.Reader) ([]string, error)) error {
	if err := checkPath(from); err != nil {
		return err
	}
	produce := func(w io.Writer) error { return b.provider.CopyOut(ctx, b.ID, from, w) }
	return archive.Pipe(produce, func(r io.Reader) error {
		warnings, err := consume(r)
		b.client.warnAll("", warnings)
		return err
	})
}
