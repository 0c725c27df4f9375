// Package archive is the one place where a box's bytes meet the host's disk.
//
// An archive is untrusted. It holds one tree, whose root is named by its first
// entry. Only directories, regular files and links that stay within that tree
// come out of it, with no owner and no setuid, setgid or sticky bit. Of a
// git folder, only the history does.
package archive

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/sandbox"
)

// maxSkipped is how many skipped entries are named; the rest are counted.
const maxSkipped = 100

// Why an entry is skipped.
const (
	badName    = "a name that is outside the copy, or that this system cannot hold"
	badType    = "a device, FIFO or other special file"
	badLink    = "a link that could point out of the copy"
	badHard    = "a hard link to something that is not a file of the copy"
	badParent  = "beneath something that is not a directory"
	nameIsUsed = "another entry has the same name"
)

// An entry is a header that has passed every check.
type entry struct {
	name    string // relative to the tree's root, which is "."
	kind    byte   // tar.TypeReg, TypeDir, TypeSymlink or TypeLink
	target  string // a symbolic link's text, or the name of a hard link's file
	perm    fs.FileMode
	size    int64
	modTime time.Time
}

// A scanner yields the safe entries of an archive. Symbolic links come last,
// so nothing is written through one even where two spellings name one file.
type scanner struct {
	ctx    context.Context
	stream *stream
	guests bool // the tree is for a guest, who may have any link and any .git

	root     string // "." or one element; known after the first entry
	absolute bool   // the root is "/", as in a copy of a whole box
	seed     maphash.Seed
	kinds    map[uint64]byte // by hash of name, to keep memory small
	links    []entry

	skipped []string
	unnamed int
}

func newScanner(ctx context.Context, r io.Reader) *scanner {
	return &scanner{ctx: ctx, stream: newStream(ctx, r), seed: maphash.MakeSeed(), kinds: map[uint64]byte{}}
}

// each calls visit for every safe entry. A file's content is read from s.stream.
func (s *scanner) each(visit func(entry) error) error {
	err := s.eachInStream(visit)
	for i := 0; err == nil && i < len(s.links); i++ {
		if err = context.Cause(s.ctx); err == nil {
			err = visit(s.links[i])
		}
	}
	return err
}

func (s *scanner) eachInStream(visit func(entry) error) error {
	for {
		header, err := s.stream.next()
		switch {
		case errors.Is(err, io.EOF) && s.root == "":
			return errors.New("the archive is empty")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case header.Typeflag == tar.TypeXGlobalHeader:
			continue
		}
		first := s.root == ""
		if first {
			s.setRoot(header.Name)
		}
		e, why := s.check(header)
		switch {
		case why != "" && first:
			return sandbox.WithHint(nothingCopied(header.Name, why),
				"name a regular file or a directory; for a link, name what it points to")
		case why != "":
			s.skip(header.Name, why)
		case e.kind == tar.TypeSymlink:
			s.links = append(s.links, e)
		default:
			if err := visit(e); err != nil {
				return err
			}
		}
	}
}

func nothingCopied(name, why string) error {
	return fmt.Errorf("nothing was copied: %.200q is %s", name, why)
}

func (s *scanner) setRoot(first string) {
	s.root, s.absolute = ".", first == "/"
	if parts := elements(first); len(parts) > 0 && !strings.HasPrefix(first, "./") {
		s.root = parts[0]
	}
}

// relative returns the elements of a header's name below the root.
func (s *scanner) relative(name string) (parts []string, ok bool) {
	parts = elements(name)
	switch {
	case path.IsAbs(name) && !s.absolute, !plain(parts):
		return nil, false
	case s.root == ".":
		return parts, true
	case len(parts) > 0 && parts[0] == s.root:
		return parts[1:], true
	}
	return nil, false
}

// check returns the entry for a header, or why there is none.
func (s *scanner) check(h *tar.Header) (e entry, why string) {
	parts, ok := s.relative(h.Name)
	if !ok || s.root == "." && len(parts) == 0 && h.Typeflag != tar.TypeDir {
		return e, badName
	}
	// The owner can always read the copy.
	e = entry{name: join(parts), kind: h.Typeflag, perm: h.FileInfo().Mode().Perm() | 0o400, modTime: h.ModTime}
	switch h.Typeflag {
	case tar.TypeDir:
		e.perm |= 0o100
	case tar.TypeReg, tar.TypeGNUSparse:
		e.kind, e.size = tar.TypeReg, h.Size
	case tar.TypeSymlink:
		e.target = strings.Clone(h.Linkname) // not the whole extended header that it is part of
		if e.target == "" || len(e.target) > maxTarget || !s.guests && !staysInside(len(parts), e.target) {
			return e, badLink
		}
	case tar.TypeLink:
		file, ok := s.relative(h.Linkname)
		if e.target = join(file); !ok || s.kinds[s.key(e.target)] != tar.TypeReg {
			return e, badHard
		}
	default:
		return e, badType
	}
	return e, s.claim(e)
}

// claim records e and the directories above it, or says why it cannot be there.
func (s *scanner) claim(e entry) (why string) {
	if kind, used := s.kinds[s.key(e.name)]; used && (kind != tar.TypeDir || e.kind != tar.TypeDir) {
		return nameIsUsed
	}
	var implied []uint64
	for dir := e.name; dir != "."; {
		dir = path.Dir(dir)
		kind, known := s.kinds[s.key(dir)]
		if known && kind != tar.TypeDir {
			return badParent
		}
		if known {
			break
		}
		implied = append(implied, s.key(dir))
	}
	for _, dir := range implied {
		s.kinds[dir] = tar.TypeDir
	}
	s.stream.entries += int64(len(implied))
	s.kinds[s.key(e.name)] = e.kind
	return ""
}

func (s *scanner) key(name string) uint64 { return maphash.String(s.seed, name) }

func (s *scanner) skip(name, why string) {
	if len(s.skipped) == maxSkipped {
		s.unnamed++
		return
	}
	s.skipped = append(s.skipped, fmt.Sprintf("skipped %.200q: %s", name, why))
}

// drop skips an entry that has passed the checks.
func (s *scanner) drop(name, why string) { s.skip(path.Join(s.root, name), why) }

// report lists what was skipped, one line each, safe to show on a terminal.
func (s *scanner) report() []string {
	if s.unnamed > 0 {
		return append(s.skipped, fmt.Sprintf("skipped %d more entries", s.unnamed))
	}
	return s.skipped
}

// join makes a new string, which does not hold on to the header that parts are from.
func join(parts []string) string { return cmp.Or(path.Join(parts...), ".") }
