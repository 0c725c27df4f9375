package archive

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"syscall"
)

// boxUser owns every entry that Write makes.
const boxUser = 1000

// readFlags keep an open from waiting on a FIFO that took a file's place.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK

// Write writes the slash-separated path name of root to w as a tar rooted at
// RootName(name) and owned by the box's user. Links are written as links, and
// none is followed out of root. Sockets and devices are left out.
func Write(ctx context.Context, w io.Writer, root *os.Root, name string) error {
	return WriteEdited(ctx, w, root, name, func(*tar.Header) bool { return true })
}

// WriteEdited is Write with each entry's header passed through edit, whose false leaves it out.
func WriteEdited(ctx context.Context, w io.Writer, root *os.Root, name string, edit func(*tar.Header) bool) error {
	return Build(w, func(out *tar.Writer) error {
		p := packer{ctx: ctx, out: out, buffer: make([]byte, bufferSize), edit: edit}
		return p.add(root, name, RootName(name), 0)
	})
}

type packer struct {
	ctx    context.Context
	out    *tar.Writer
	edit   func(*tar.Header) bool
	buffer []byte
	tally
}

// add writes dir's entry name, which the archive calls as.
func (p *packer) add(dir *os.Root, name, as string, depth int) error {
	if err := context.Cause(p.ctx); err != nil {
		return err
	}
	info, err := dir.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) && depth > 0 {
		return nil // removed since the listing
	}
	if err != nil {
		return unreadable(as, err)
	}
	header := &tar.Header{Name: as, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Uid: boxUser, Gid: boxUser}
	header.Format = tar.FormatPAX  // the others round times to a second
	if runtime.GOOS == "windows" { // it has no execute bit to carry over
		header.Mode = header.Mode&0o755 | 0o111
	}
	switch info.Mode().Type() {
	case 0:
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
	case fs.ModeDir:
		header.Typeflag, header.Name = tar.TypeDir, as+"/"
	case fs.ModeSymlink:
		target, err := dir.Readlink(name)
		if err != nil {
			return unreadable(as, err)
		}
		header.Typeflag, header.Linkname = tar.TypeSymlink, filepath.ToSlash(target)
	case fs.ModeNamedPipe:
		header.Typeflag = tar.TypeFifo
	default:
		return nil
	}
	switch err := p.count(header); {
	case err != nil || !p.edit(header):
		return err
	case header.Typeflag == tar.TypeDir:
		return p.addDir(dir, name, header, depth)
	case header.Typeflag == tar.TypeReg:
		return p.addFile(dir, name, header)
	}
	return p.out.WriteHeader(header)
}

func (p *packer) addFile(dir *os.Root, name string, header *tar.Header) error {
	file, err := dir.OpenFile(name, readFlags, 0)
	if err != nil {
		return unreadable(header.Name, err)
	}
	defer file.Close()
	if err := p.out.WriteHeader(header); err != nil {
		return err
	}
	if err := CopyWhole(p.ctx, p.out, file, header.Size, p.buffer); err != nil {
		return fmt.Errorf("%.200q: %w", header.Name, err)
	}
	return nil
}

// ErrResized is for a file that no longer has the size that its entry states.
var ErrResized = errors.New("while it was being read")

// CopyWhole copies the rest of a file, which must be exactly size bytes.
func CopyWhole(ctx context.Context, w io.Writer, file io.Reader, size int64, buffer []byte) error {
	n, err := io.CopyBuffer(w, io.LimitReader(&meter{ctx: ctx, r: file, left: size}, size), buffer)
	if err != nil {
		return err
	}
	if n < size {
		return fmt.Errorf("it shrank %w", ErrResized)
	}
	if more, _ := file.Read(buffer); more > 0 {
		return fmt.Errorf("it grew %w", ErrResized)
	}
	return nil
}

func (p *packer) addDir(parent *os.Root, name string, header *tar.Header, depth int) error {
	if depth > maxDepth {
		return tooLarge(fmt.Sprintf("%d nested directories", maxDepth))
	}
	// The "/." makes the open fail on a FIFO, where it would wait.
	dir, err := parent.OpenRoot(path.Clean(name) + "/.")
	if err != nil {
		return unreadable(header.Name, err)
	}
	defer dir.Close()
	children, err := readNames(dir, ".")
	if err != nil {
		return unreadable(header.Name, err)
	}
	err = p.out.WriteHeader(header)
	for i := 0; err == nil && i < len(children); i++ {
		err = p.add(dir, children[i], header.Name+children[i], depth+1)
	}
	return err
}

func unreadable(name string, err error) error {
	return fmt.Errorf("cannot read %.200q: %w", name, reason(err))
}
