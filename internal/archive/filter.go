package archive

import (
	"archive/tar"
	"bufio"
	"context"
	"io"
)

// Filter copies r, the archive of a box's path source, to w without the entries
// that ExtractPath would skip. It is rooted at source's name, whatever the box
// says. After a failure, w has no closing marker.
func Filter(ctx context.Context, w io.Writer, r io.Reader, source string) (skipped []string, err error) {
	scan := newScanner(ctx, r)
	buffered := bufio.NewWriterSize(w, bufferSize)
	out := tar.NewWriter(buffered)
	buffer := make([]byte, bufferSize)
	rooted := func(name string) string {
		if name == "." {
			return RootName(source)
		}
		return RootName(source) + "/" + name
	}
	err = scan.each(func(e entry) error {
		header := &tar.Header{
			Typeflag: e.kind, Name: rooted(e.name), Linkname: e.target,
			Mode: int64(e.perm), Size: e.size, ModTime: e.modTime,
		}
		switch e.kind {
		case tar.TypeDir:
			header.Name += "/"
		case tar.TypeLink:
			header.Linkname = rooted(e.target)
		}
		if err := out.WriteHeader(header); err != nil || e.size == 0 {
			return err
		}
		_, err := io.CopyBuffer(out, scan.stream, buffer)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := out.Close(); err != nil {
		return nil, err
	}
	return scan.report(), buffered.Flush()
}
