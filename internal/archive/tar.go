package archive

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
)

// Build writes a whole tar to w. After a failure, w has no closing marker.
func Build(w io.Writer, entries func(*tar.Writer) error) error {
	buffered := bufio.NewWriterSize(w, 256<<10)
	out := tar.NewWriter(buffered)
	if err := entries(out); err != nil {
		return err
	}
	return errors.Join(out.Close(), buffered.Flush())
}

// AddFile writes a regular file with this content.
func AddFile(w *tar.Writer, header tar.Header, data []byte) error {
	header.Typeflag, header.Size = tar.TypeReg, int64(len(data))
	if err := w.WriteHeader(&header); err != nil {
		return err
	}
	_, err := w.Write(data)
	return err
}

// Each visits the entries of a tar as they are. It checks nothing, so no name is fit for the host's disk.
func Each(r io.Reader, visit func(header *tar.Header, content io.Reader) error) error {
	for entries := tar.NewReader(r); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(header, entries)
		}
		if err != nil {
			return err
		}
	}
}
