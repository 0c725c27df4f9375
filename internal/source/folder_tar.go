package source

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/archive/gitfile"
)

// exactMark tells changes.Baseline that the index holds exactly the bytes of the
// files, which saves it from reading them all again.
const exactMark = ".git/ca-sandbox-exact"

// WriteTar streams the folder as directories, files and links that belong to
// 1000:1000, parents first. A file that has gone since the listing is left out.
func (f *Folder) WriteTar(ctx context.Context, w io.Writer) error {
	p := packer{Folder: f, buffer: make([]byte, 1<<20), now: time.Now(), exact: f.git != nil && f.repos == 1}
	defer p.closeDir()
	return archive.Build(w, func(out *tar.Writer) error {
		p.tar = out
		for it := range f.members {
			if err := cmp.Or(ctx.Err(), unlessAbsent(p.write(ctx, it))); err != nil {
				return copyError(f.root.Name(), fmt.Errorf("%q: %w", it.path, err))
			}
		}
		if p.exact && p.matched == f.git.indexed || f.git == nil && f.repos == 0 && !p.converts {
			return p.write(ctx, item{path: exactMark})
		}
		return nil
	})
}

// members yields the archive's items, parents first.
func (f *Folder) members(yield func(item) bool) {
	for _, it := range f.items {
		if !yield(it) {
			return
		}
	}
	for _, e := range f.entries {
		it := item{path: e.Path, from: e.Path}
		if e.Link {
			it.kind = fs.ModeSymlink
		}
		if !yield(it) {
			return
		}
	}
}

type packer struct {
	*Folder
	tar     *tar.Writer
	buffer  []byte
	now     time.Time
	written int64

	dir     *os.Root // the latest file's directory, since its siblings come next
	dirRoot *os.Root
	dirName string

	exact    bool // every file so far is as the index has it
	matched  int
	converts bool // a .gitattributes may make git store other bytes than a file's
}

func (p *packer) write(ctx context.Context, it item) error {
	header := &tar.Header{Name: it.path, Mode: 0o644, Uid: 1000, Gid: 1000, ModTime: p.now.Truncate(time.Second)}
	switch {
	case it.kind == fs.ModeDir:
		header.Typeflag, header.Name, header.Mode = tar.TypeDir, it.path+"/", 0o755
		return p.tar.WriteHeader(header)
	case it.from == "":
		return archive.AddFile(p.tar, *header, []byte(it.text))
	}
	dir, name := path.Split(it.from)
	if err := p.enter(cmp.Or(it.root, p.root), dir); err != nil {
		return err
	}
	if it.kind == fs.ModeSymlink {
		return p.writeLink(it, name, header)
	}
	p.converts = p.converts || name == ".gitattributes"
	return p.writeFile(ctx, it, name, header)
}

func (p *packer) enter(root *os.Root, dir string) (err error) {
	if p.dir == nil || root != p.dirRoot || dir != p.dirName {
		p.closeDir()
		p.dirRoot, p.dirName = root, dir
		p.dir, err = openDir(root, "./"+dir)
	}
	return err
}

func (p *packer) closeDir() {
	if p.dir != nil {
		p.dir.Close()
	}
}

func (p *packer) writeLink(it item, name string, header *tar.Header) error {
	target, err := p.dir.Readlink(name)
	if err != nil {
		return errNotRegular // it is no longer a link
	}
	header.Typeflag, header.Linkname, header.Mode = tar.TypeSymlink, filepath.ToSlash(target), 0o777
	if sum := p.startBlob(it, int64(len(target))); sum != nil {
		sum.Write([]byte(header.Linkname))
		p.compare(it, gitfile.ModeLink, sum)
	}
	return p.tar.WriteHeader(header)
}

// writeFile reads the start of a file before it commits to a size, so that only
// a large file can fail by shrinking or growing.
func (p *packer) writeFile(ctx context.Context, it item, name string, header *tar.Header) error {
	file, info, err := openRegular(p.dir, name)
	if err != nil {
		return err
	}
	defer file.Close()
	header.Size, header.ModTime = info.Size(), info.ModTime().Truncate(time.Second)
	if !it.git { // make compares fractions of a second, which only this format keeps
		header.Format, header.ModTime = tar.FormatPAX, info.ModTime()
	}
	n, err := io.ReadFull(file, p.buffer)
	isSmall := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
	if err != nil && !isSmall {
		return err
	}
	if isSmall || header.Size < int64(n) {
		header.Size = int64(n)
	}
	if p.written += header.Size; p.written > maxBytes {
		return errTooManyBytes
	}
	mode := uint32(gitfile.ModeFile)
	if p.executable(it.path, info) {
		mode, header.Mode = gitfile.ModeExecutable, 0o755
	}
	if err := p.tar.WriteHeader(header); err != nil {
		return err
	}
	out := io.Writer(p.tar)
	if sum := p.startBlob(it, header.Size); sum != nil {
		out = io.MultiWriter(out, sum)
		defer p.compare(it, mode, sum)
	}
	if _, err := out.Write(p.buffer[:n]); err != nil || isSmall {
		return err
	}
	return archive.CopyWhole(ctx, out, file, header.Size-int64(n), p.buffer)
}

// startBlob begins git's hash of a file, or returns nil if there is no use for it.
func (p *packer) startBlob(it item, size int64) hash.Hash {
	if it.git || !p.exact {
		return nil
	}
	sum := p.git.config.NewHash()
	fmt.Fprintf(sum, "blob %d\x00", size)
	return sum
}

func (p *packer) compare(it item, mode uint32, sum hash.Hash) {
	p.exact = p.tracked.holds(it.path, mode, string(sum.Sum(nil)))
	p.matched++
}
