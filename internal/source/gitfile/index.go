package gitfile

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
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

// maxPathBytes bounds the paths of one index. Version 4 shares prefixes, so a
// small file could otherwise unfold into a huge one.
const maxPathBytes = 512 << 20

var errDamaged = errors.New("the index is damaged")

// ParseIndex reads an index of version 2, 3 or 4 whose hashes have hashSize
// bytes. If the index is split, open is asked for the other half by name.
func ParseIndex(data []byte, hashSize int, open func(name string) ([]byte, error)) ([]IndexEntry, error) {
	entries, link, err := parseIndex(data, hashSize)
	if err != nil || link == nil {
		return entries, err
	}
	r := reader{data: link}
	name := r.take(hashSize)
	if len(bytes.Trim(name, "\x00")) == 0 {
		return entries, nil
	}
	if data, err = open("sharedindex." + hex.EncodeToString(name)); err != nil {
		return nil, err
	}
	shared, _, err := parseIndex(data, hashSize)
	if err != nil || len(r.data) == 0 {
		return append(shared, entries...), err
	}
	return merge(shared, entries, &r)
}

// merge applies a split index to its shared half. r holds two bitmaps: the
// shared entries to delete, and those that the first of changes replace.
func merge(shared, changes []IndexEntry, r *reader) ([]IndexEntry, error) {
	deleted, replaced := r.bitmap(len(shared)), r.bitmap(len(shared))
	var merged []IndexEntry
	for i, entry := range shared {
		if replaced[i] {
			if len(changes) == 0 {
				return nil, errDamaged
			}
			entry.Mode, entry.Hash, changes = changes[0].Mode, changes[0].Hash, changes[1:]
		}
		if !deleted[i] {
			merged = append(merged, entry)
		}
	}
	if r.short {
		return nil, errDamaged
	}
	return append(merged, changes...), nil
}

func parseIndex(data []byte, hashSize int) (entries []IndexEntry, link []byte, err error) {
	r := reader{data: data}
	signature, version, count := string(r.take(4)), r.number(4), r.number(4)
	if signature != "DIRC" {
		return nil, nil, errDamaged
	}
	if version < 2 || version > 4 {
		return nil, nil, fmt.Errorf("the index has the unknown version %d", version)
	}
	var entry IndexEntry
	for pathBytes := 0; count > 0; count-- {
		entry = r.entry(version, hashSize, entry.Path)
		if pathBytes += len(entry.Path); r.short || pathBytes > maxPathBytes {
			return nil, nil, errDamaged
		}
		entries = append(entries, entry)
	}
	for len(r.data) > hashSize {
		name := string(r.take(4))
		if body := r.take(int(r.number(4))); name == "link" {
			link = body
		}
	}
	if r.short || len(r.data) != hashSize {
		return nil, nil, errDamaged
	}
	return entries, link, nil
}

// A reader that runs out of data sets short, and from then on returns zeros.
type reader struct {
	data  []byte
	short bool
}

func (r *reader) take(n int) []byte {
	if n < 0 || n > len(r.data) {
		r.data, r.short = nil, true
		return nil
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken
}

func (r *reader) number(size int) uint64 {
	var padded [8]byte
	copy(padded[8-size:], r.take(size))
	return binary.BigEndian.Uint64(padded[:])
}

func (r *reader) entry(version uint64, hashSize int, previous string) IndexEntry {
	const extended, stage, intentToAdd = 0x4000, 0x3000, 0x2000
	before := len(r.data)
	r.take(24) // times, device and inode
	e := IndexEntry{Mode: uint32(r.number(4))}
	r.take(12) // owner and size
	e.Hash = string(r.take(hashSize))
	flags, more := r.number(2), uint64(0)
	if flags&extended != 0 {
		more = r.number(2)
	}
	if flags&stage != 0 || more&intentToAdd != 0 {
		e.Hash = ""
	}
	if version == 4 {
		drop := r.offset()
		r.short = r.short || drop > len(previous)
		e.Path = previous[:max(0, len(previous)-drop)]
	}
	e.Path += string(r.take(bytes.IndexByte(r.data, 0)))
	if version == 4 {
		r.take(1)
	} else {
		r.take(8 - (before-len(r.data))%8)
	}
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
	r.short = true
	return 0
}

// bitmap reads the first n bits of an EWAH bitmap: each marker word gives a run
// of equal words, and a count of literal words that follow.
func (r *reader) bitmap(n int) []bool {
	var bits []bool
	add := func(word uint64) {
		for i := 0; i < 64 && len(bits) < n; i++ {
			bits = append(bits, word>>i&1 == 1)
		}
	}
	r.take(4)
	words := reader{data: r.take(int(r.number(4) * 8))}
	r.take(4)
	for len(words.data) > 0 {
		marker := words.number(8)
		for run := marker >> 1 & 0xffffffff; run > 0 && len(bits) < n; run-- {
			add(-(marker & 1))
		}
		for literals := marker >> 33; literals > 0 && len(words.data) > 0; literals-- {
			add(words.number(8))
		}
	}
	return append(bits, make([]bool, n-len(bits))...)
}
