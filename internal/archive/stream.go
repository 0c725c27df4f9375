package archive

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sandbox/sandbox/internal/sandbox"
)

// The limits on one archive. Bytes are counted as the files would be read
// back, so a sparse file counts in full, and before any of it is written.
const (
	MaxBytes   = 64 << 30
	MaxEntries = 2_000_000

	maxNameBytes = 256 << 20 // all names and link targets together
	maxGap       = 4 << 20   // between two files' contents, and after the last
	maxDepth     = 256
	maxElement   = 255
	maxTarget    = 4095

	bufferSize = 128 << 10
)

var errTruncated = errors.New("the archive is cut short")

func tooLarge(what string) error {
	return sandbox.WithHint(fmt.Errorf("the copy is over the limit of %s", what), "copy it in smaller parts")
}

// A tally holds an archive to the limits.
type tally struct{ entries, bytes, names int64 }

func (t *tally) count(header *tar.Header) error {
	t.entries++
	t.bytes += min(max(header.Size, 0), MaxBytes+1)
	t.names += int64(len(header.Name) + len(header.Linkname))
	switch {
	case t.bytes > MaxBytes:
		return tooLarge(fmt.Sprintf("%d GiB", MaxBytes>>30))
	case t.entries > MaxEntries:
		return tooLarge(fmt.Sprintf("%d files", MaxEntries))
	case t.names > maxNameBytes:
		return tooLarge(fmt.Sprintf("%d MiB of file names", maxNameBytes>>20))
	}
	return nil
}

// A stream is a tar reader that enforces the limits, and that ends cleanly
// only after the closing marker and a clean end of its source. On its own,
// archive/tar takes a stream that is cut between two entries for a whole one.
type stream struct {
	*tar.Reader
	source *meter
	tally
}

func newStream(ctx context.Context, r io.Reader) *stream {
	source := &meter{ctx: ctx, r: bufio.NewReaderSize(r, bufferSize), atEnd: errTruncated}
	return &stream{Reader: tar.NewReader(source), source: source}
}

func (s *stream) next() (*tar.Header, error) {
	if _, err := io.Copy(io.Discard, s.Reader); err != nil {
		return nil, err
	}
	s.source.left = maxGap
	header, err := s.Next()
	if errors.Is(err, io.EOF) { // that was the marker; a failed producer says so after it
		s.source.atEnd = nil
		_, err = io.Copy(io.Discard, s.source)
		return nil, cmp.Or(err, io.EOF)
	}
	if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // the scanner judges names
		return nil, err
	}
	if err := s.count(header); err != nil {
		return nil, err
	}
	s.source.left = max(header.Size, 0) + maxGap
	return header, nil
}

// A meter stops at a cancel or after left bytes.
type meter struct {
	ctx   context.Context
	r     io.Reader
	left  int64
	atEnd error // if set, takes the place of io.EOF
}

func (m *meter) Read(p []byte) (int, error) {
	if err := context.Cause(m.ctx); err != nil {
		return 0, err
	}
	if m.left <= 0 {
		return 0, fmt.Errorf("the archive has over %d MiB that belong to no file", maxGap>>20)
	}
	n, err := m.r.Read(p)
	m.left -= int64(n)
	if errors.Is(err, io.EOF) {
		err = cmp.Or(m.atEnd, err)
	}
	return n, err
}
