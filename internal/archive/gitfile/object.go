package gitfile

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"sort"
)

// maxInflated bounds all that is unpacked for one commit, with the objects that it is a delta of.
const maxInflated = 16 << 20

var errNoCommit = errors.New("the commit is missing, damaged or too large")

// Objects is a repository's objects folder. Nothing of a pack is held in memory but the objects asked for.
type Objects struct {
	Open  func(name string) (*io.SectionReader, error)
	Packs []string // the names of their files, without an extension
}

// Commit returns the text of the commit with that hexadecimal name.
func (o Objects) Commit(name string) ([]byte, error) {
	hash, err := hex.DecodeString(name)
	if err != nil || len(hash) == 0 {
		return nil, errNoCommit
	}
	p := pack{room: maxInflated, hashSize: int64(len(hash))}
	if loose, err := o.Open(name[:2] + "/" + name[2:]); err == nil {
		data, err := p.inflate(loose)
		if header, body, _ := bytes.Cut(data, []byte{0}); err == nil && bytes.HasPrefix(header, []byte("commit ")) {
			return body, nil
		}
	}
	for _, file := range o.Packs {
		if p.index, err = o.Open(file + ".idx"); err != nil {
			continue
		}
		if offset := p.find(hash); offset > 0 {
			if p.data, err = o.Open(file + ".pack"); err == nil {
				return p.commit(offset)
			}
		}
	}
	return nil, errNoCommit
}

type pack struct {
	index, data    *io.SectionReader
	hashSize, room int64
}

// bytesAt is all zeros past the index's end.
func (p *pack) bytesAt(offset, size int64) []byte {
	data := make([]byte, size)
	_, _ = p.index.ReadAt(data, offset)
	return data
}

// find returns where an index of version 2 has an object, or zero.
func (p *pack) find(hash []byte) int64 {
	const names, isLarge = 8 + 256*4, 1 << 31
	number := func(offset int64) int64 { return int64(binary.BigEndian.Uint32(p.bytesAt(offset, 4))) }
	count := number(names - 4)
	i, found := sort.Find(int(count), func(i int) int {
		return bytes.Compare(hash, p.bytesAt(names+int64(i)*p.hashSize, p.hashSize))
	})
	if !found || string(p.bytesAt(0, 8)) != "\xfftOc\x00\x00\x00\x02" {
		return 0
	}
	offsets := names + count*(p.hashSize+4)
	offset := number(offsets + int64(i)*4)
	if offset >= isLarge {
		return int64(binary.BigEndian.Uint64(p.bytesAt(offsets+count*4+(offset-isLarge)*8, 8)))
	}
	return offset
}

// commit reads the object at an offset. Each step along a chain of deltas uses up room, so a cycle ends.
func (p *pack) commit(offset int64) ([]byte, error) {
	const whole, byOffset, byName, stepCost = 1, 6, 7, 4 << 10
	if p.room -= stepCost; p.room < 0 || offset <= 0 {
		return nil, errNoCommit
	}
	r := bufio.NewReader(io.NewSectionReader(p.data, offset, p.data.Size()))
	first, _ := r.ReadByte() // at the end, it is of no kind
	if first&0x80 != 0 {
		_, _ = binary.ReadUvarint(r) // the rest of its size
	}
	switch first >> 4 & 7 {
	case whole:
		return p.inflate(r)
	case byOffset:
		back := int64(-1)
		for more, n := true, 0; more && n < 8; n++ {
			c, _ := r.ReadByte()
			back, more = (back+1)<<7|int64(c&0x7f), c&0x80 != 0
		}
		offset -= back
	case byName:
		hash := make([]byte, p.hashSize)
		_, _ = io.ReadFull(r, hash) // a short one is not found
		offset = p.find(hash)
	default:
		return nil, errNoCommit
	}
	delta, err := p.inflate(r)
	if err != nil {
		return nil, err
	}
	base, err := p.commit(offset)
	if err != nil {
		return nil, err
	}
	return p.apply(base, bytes.NewBuffer(delta))
}

func (p *pack) inflate(compressed io.Reader) ([]byte, error) {
	r, err := zlib.NewReader(io.LimitReader(compressed, p.room))
	if err != nil {
		return nil, errNoCommit
	}
	data, err := io.ReadAll(io.LimitReader(r, p.room+1))
	if p.room -= int64(len(data)); err != nil || p.room < 0 {
		return nil, errNoCommit
	}
	return data, nil
}

// apply follows a delta's orders, each of which inserts bytes or copies some of base.
func (p *pack) apply(base []byte, delta *bytes.Buffer) (made []byte, err error) {
	_, _ = binary.ReadUvarint(delta) // the size of base
	size, _ := binary.ReadUvarint(delta)
	for delta.Len() > 0 && p.room >= 0 {
		order, _ := delta.ReadByte()
		var piece []byte
		if order&0x80 == 0 {
			piece = delta.Next(int(order))
		} else {
			var fields [8]byte // four of an offset, and three of a length
			for i := range 7 {
				if order>>i&1 != 0 {
					fields[i], _ = delta.ReadByte()
				}
			}
			from, length := int64(binary.LittleEndian.Uint32(fields[:])), int64(binary.LittleEndian.Uint32(fields[4:]))
			if length == 0 {
				length = 1 << 16
			}
			if from+length > int64(len(base)) {
				return nil, errNoCommit
			}
			piece = base[from : from+length]
		}
		made, p.room = append(made, piece...), p.room-int64(len(piece))
	}
	if uint64(len(made)) != size {
		return nil, errNoCommit
	}
	return made, nil
}
