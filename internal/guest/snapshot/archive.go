//go:build linux

package snapshot

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/sandbox/sandbox/internal/guest/wire"
)

const chunk = 128 << 10

// Save writes the roots as a tar, into a file that exists.
func Save(file string, roots []wire.Root) error {
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	buffered := bufio.NewWriterSize(sparse{f}, chunk)
	archive, buffer := tar.NewWriter(buffered), make([]byte, chunk)
	for _, root := range roots {
		w := walk{dir: root.Dir, like: root.Shared, links: map[uint64]string{}, visit: func(name string, e entry) error {
			e.Name, e.Format = path.Join(root.Name, name), tar.FormatPAX // for the nanoseconds, which builds go by
			if err := archive.WriteHeader(&e.Header); err != nil || e.content == nil {
				return err
			}
			_, err := io.CopyBuffer(archive, e.content, buffer)
			return err
		}}
		if root.Name == wire.HomeRoot {
			w.skip = wire.JobsDir
		}
		if err := w.from("."); err != nil {
			return err
		}
	}
	return cmp.Or(archive.WriteHeader(&tar.Header{Name: "end", Typeflag: typeEnd}), archive.Close(), buffered.Flush(),
		sparse{f}.finish(), f.Chmod(0o644), f.Close())
}

// index returns each root's entries, by their names within it. It refuses a snapshot that was cut short.
func index(f *os.File) (map[string][]entry, error) {
	roots, archive := map[string][]entry{}, tar.NewReader(f)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return nil, fmt.Errorf("its first state was not recorded whole: %w", err)
		}
		if header.Typeflag == typeEnd {
			return roots, nil
		}
		at, err := f.Seek(0, io.SeekCurrent)
		if err != nil {
			return nil, err
		}
		root, name, _ := strings.Cut(header.Name, "/")
		header.Name, header.PAXRecords = cmp.Or(name, "."), nil
		roots[root] = append(roots[root], entry{*header, io.NewSectionReader(f, at, header.Size)})
	}
}

// sparse leaves a hole for a write of zeros, so that a copy of a file with holes takes no more room.
type sparse struct{ f *os.File }

var zeros [chunk]byte

func (s sparse) Write(p []byte) (int, error) {
	if len(p) > chunk || !bytes.Equal(p, zeros[:len(p)]) {
		return s.f.Write(p)
	}
	_, err := s.f.Seek(int64(len(p)), io.SeekCurrent)
	return len(p), err
}

func (s sparse) finish() error {
	end, err := s.f.Seek(0, io.SeekCurrent)
	return cmp.Or(err, s.f.Truncate(end))
}
