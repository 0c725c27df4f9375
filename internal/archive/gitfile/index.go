package gitfile

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
)

// The modes of an IndexEntry.
const (
	ModeFile       = 0o100644
	ModeExecutable = 0o100755
	ModeLink       = 0o120000
	ModeSubmodule  = 0o160000
)

// An IndexEntry is a path that git tracks.
type IndexEntry struct {
	Path string
	Mode uint32
	Hash string // raw bytes; empty if the path is in conflict or only meant to be added
}

// The limits on one index file, which is never held in memory.
const (
	maxIndexBytes = 512 << 20 // also of its paths, which version 4 unfolds
	maxEntries    = 3_000_000
	maxPath       = 32 << 10
	maxLink       = 4 << 20
)

var (
	errDamaged  = errors.New("the index is damaged")
	errTooLarge = fmt.Errorf("the index is larger than the limit of %d MiB", maxIndexBytes>>20)
)

// ReadIndex calls visit for each entry of an index of version 2, 3 or 4 whose
// hashes have hashSize bytes. If the index is split, open is asked for the other
// half by name. A file is checked to its end before any of it is visited.
func ReadIndex(
	ctx context.Context, index *io.SectionReader, hashSize int, open func(name string) (*io.SectionReader, error),
	visit func(IndexEntry) error,
) error {
	link, err := newReader(ctx, index, hashSize).whole(nil)
	if err != nil {
		return err
	}
	changes := newReader(ctx, index, hashSize)
	if len(link) >= hashSize && len(bytes.Trim(link[:hashSize], "\x00")) > 0 {
		shared, err := open("sharedindex." + hex.EncodeToString(link[:hashSize]))
		if err == nil {
			_, err = newReader(ctx, shared, hashSize).whole(nil)
		}
		if err == nil {
			err = merge(newReader(ctx, shared, hashSize), changes, link[hashSize:], visit)
		}
		if err != nil {
			return err
		}
	}
	return changes.each(visit)
}

// CheckIndex calls visit for each entry of one file, and fails unless those are
// all that git could find in it.
func CheckIndex(ctx context.Context, index *io.SectionReader, hashSize int, visit func(IndexEntry) error) error {
	// Git looks for this mark at a fixed distance from the end. It leads to a
	// table of offsets, and so to entries that may lie anywhere.
	const mark, distance = "EOIE", 32
	var found [len(mark)]byte
	if _, err := index.ReadAt(found[:], index.Size()-int64(hashSize)-distance); err == nil && string(found[:]) == mark {
		return errors.New("the index has a table of offsets")
	}
	_, err := newReader(ctx, index, hashSize).whole(visit)
	return err
}

// merge visits the shared half of a split index. bitmaps has two: the entries
// to delete, and those that the first of changes replace.
func merge(shared, changes *reader, bitmaps []byte, visit func(IndexEntry) error) error {
	if len(bitmaps) == 0 {
		return shared.each(visit)
	}
	deleted, bitmaps, _ := bitmap(bitmaps, shared.left)
	replaced, _, ok := bitmap(bitmaps, shared.left)
	if !ok {
		return errDamaged
	}
	i := -1
	return shared.each(func(entry IndexEntry) error {
		if i++; replaced[i] {
			change := changes.next()
			entry.Mode, entry.Hash = change.Mode, change.Hash
		}
		if changes.err != nil || deleted[i] {
			return changes.err
		}
		return visit(entry)
	})
}

// A reader goes through one index file. After its first error it returns zeros.
type reader struct {
	ctx       context.Context
	in        *bufio.Reader
	err       error
	version   uint64
	hashSize  int
	left      int // entries
	path      []byte
	pathBytes int
}

func newReader(ctx context.Context, file *io.SectionReader, hashSize int) *reader {
	r := &reader{ctx: ctx, in: bufio.NewReaderSize(io.NewSectionReader(file, 0, file.Size()), maxPath), hashSize: hashSize}
	r.require(file.Size() <= maxIndexBytes, errTooLarge)
	r.require(string(r.take(4)) == "DIRC", errDamaged)
	r.version = r.number(4)
	r.require(r.version >= 2 && r.version <= 4, fmt.Errorf("the index has the unknown version %d", r.version))
	count := r.number(4)
	if r.require(count <= maxEntries, errDamaged); r.err == nil {
		r.left = int(count)
	}
	return r
}

func (r *reader) require(ok bool, otherwise error) {
	if !ok && r.err == nil {
		r.err = otherwise
	}
}

// take returns bytes that last until the next read.
func (r *reader) take(n int) []byte {
	data, err := r.in.Peek(n)
	if r.require(err == nil, errDamaged); r.err != nil {
		return nil
	}
	r.skip(n)
	return data
}

func (r *reader) skip(n int) {
	_, err := r.in.Discard(n)
	r.require(err == nil, errDamaged)
}

func (r *reader) number(size int) uint64 {
	var padded [8]byte
	copy(padded[8-size:], r.take(size))
	return binary.BigEndian.Uint64(padded[:])
}

// each visits the entries that are left.
func (r *reader) each(visit func(IndexEntry) error) error {
	for r.left > 0 && r.err == nil {
		if entry := r.next(); r.err == nil && visit != nil {
			r.err = visit(entry)
		}
	}
	return r.err
}

// whole reads to the file's end, and returns its "link" extension.
func (r *reader) whole(visit func(IndexEntry) error) (link []byte, err error) {
	for _ = r.each(visit); r.err == nil; r.require(r.ctx.Err() == nil, context.Cause(r.ctx)) {
		if rest, _ := r.in.Peek(r.hashSize + 1); len(rest) == r.hashSize {
			return link, nil
		}
		name, size := string(r.take(4)), int(min(r.number(4), maxIndexBytes))
		if r.require(name >= "A" && (name != "link" || size <= maxLink), errDamaged); r.err == nil && name == "link" {
			link = make([]byte, size)
			_, err := io.ReadFull(r.in, link)
			r.require(err == nil, errDamaged)
		} else if r.err == nil {
			r.skip(size)
		}
	}
	return nil, r.err
}

func (r *reader) next() IndexEntry {
	const extended, stage, length, intentToAdd = 0x4000, 0x3000, 0x0fff, 0x2000
	r.require(r.ctx.Err() == nil, context.Cause(r.ctx))
	r.require(r.left > 0, errDamaged)
	r.left--
	r.skip(24) // times, device and inode
	e := IndexEntry{Mode: uint32(r.number(4))}
	r.skip(12) // owner and size
	e.Hash = string(r.take(r.hashSize))
	flags, more, size := r.number(2), uint64(0), 42+r.hashSize
	if flags&extended != 0 {
		more, size = r.number(2), size+2
	}
	if flags&stage != 0 || more&intentToAdd != 0 {
		e.Hash = ""
	}
	keep := 0
	if r.version == 4 {
		keep = len(r.path) - r.offset()
	}
	rest, err := r.in.ReadSlice(0)
	if r.require(err == nil && keep >= 0, errDamaged); r.err != nil {
		return IndexEntry{}
	}
	r.path = append(r.path[:keep], rest[:len(rest)-1]...)
	r.pathBytes += len(r.path)
	// Git goes by the stated length, so another would show it other entries.
	r.require(int(flags&length) == min(len(r.path), length) && len(r.path) <= maxPath &&
		r.pathBytes <= maxIndexBytes, errDamaged)
	if r.version != 4 {
		r.skip(7 - (size+len(r.path))%8)
	}
	e.Path = string(r.path)
	return e
}

// offset reads git's variable-length number.
func (r *reader) offset() int {
	n := 0
	for range 4 {
		c := int(r.number(1))
		if n |= c & 0x7f; c < 0x80 {
			return n
		}
		n = (n + 1) << 7
	}
	r.require(false, errDamaged)
	return 0
}

// bitmap reads the first n bits of an EWAH bitmap: each marker word gives a run
// of equal words, and a count of literal words that follow.
func bitmap(data []byte, n int) (bits []bool, rest []byte, ok bool) {
	const header, trailer = 8, 4
	if len(data) < header+trailer || int64(binary.BigEndian.Uint32(data[4:]))*8 > int64(len(data)-header-trailer) {
		return nil, nil, false
	}
	end := header + int(binary.BigEndian.Uint32(data[4:]))*8
	words := data[header:end]
	word := func() (w uint64) {
		w, words = binary.BigEndian.Uint64(words), words[8:]
		return w
	}
	add := func(word uint64) {
		for i := 0; i < 64 && len(bits) < n; i++ {
			bits = append(bits, word>>i&1 == 1)
		}
	}
	for len(words) > 0 {
		marker := word()
		for run := marker >> 1 & 0xffffffff; run > 0 && len(bits) < n; run-- {
			add(-(marker & 1))
		}
		for literals := marker >> 33; literals > 0 && len(words) > 0; literals-- {
			add(word())
		}
	}
	return append(bits, make([]bool, n-len(bits))...), data[end+trailer:], true
}
