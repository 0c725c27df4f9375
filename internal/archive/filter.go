package archive

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha1"
	"io"
	"path"
	"strings"

	"github.com/sandbox/sandbox/internal/text/lazy"
)

// Filter copies r, the archive of a box's path source, to w without the entries
// that ExtractPath would skip. It is rooted at source's name, whatever the box
// says. After a failure, w has no closing marker.
//
// It cannot see where the tar will land, nor what comes later in it, so it holds
// back more from git: submodules' git folders, and a HEAD outside any .git.
func Filter(ctx context.Context, w io.Writer, r io.Reader, source string) (warnings []string, err error) {
	scan := newScanner(ctx, r)
	if err := Build(w, func(out *tar.Writer) error { return filter(ctx, out, scan, source) }); err != nil {
		return nil, err
	}
	return scan.report(), nil
}

func filter(ctx context.Context, out *tar.Writer, scan *scanner, source string) error {
	buffer := make([]byte, bufferSize)
	rooted := func(name string) string { return strings.TrimSuffix(RootName(source)+"/"+name, "/.") }
	top := RootName(source)
	if isDotGit(path.Base(path.Clean(source))) { // also its contents alone
		top = ".git"
	}
	heldDir := "\x00"
	return scan.each(func(e entry) error {
		content, why, err := screen(ctx, path.Join(top, e.name), e, scan.stream)
		if err != nil || why != "" {
			delete(scan.kinds, scan.key(e.name)) // no hard link can name it now
			if e.name == "." && err == nil {
				return nothingCopied(source, why)
			}
			if !strings.HasPrefix(e.name, heldDir) {
				scan.drop(e.name, why)
				heldDir = e.name + "/"
			}
			return err
		}
		header := &tar.Header{
			Typeflag: e.kind, Name: rooted(e.name), Linkname: e.target,
			Mode: int64(e.perm), Size: e.size, ModTime: e.modTime, Format: tar.FormatPAX,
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
		_, err = io.CopyBuffer(out, content, buffer)
		return err
	})
}

var headText = lazy.Regexp(`^(ref:|[0-9a-fA-F]{40})`)

// screen returns the content of the entry at name, or why it is held back from git.
func screen(ctx context.Context, name string, e entry, r io.Reader) (content io.Reader, why string, err error) {
	const maxIndexBytes, headBytes = 64 << 20, 40
	start := func(n int64) []byte {
		data := make([]byte, min(n, e.size))
		_, err = io.ReadFull(r, data)
		content = io.MultiReader(bytes.NewReader(data), r)
		return data
	}
	content = r
	switch below, inGit := inDotGit(name); {
	case inGit && below == "":
		if e.kind != tar.TypeDir {
			why = notHistory
		}
	case inGit && (!isHistory(below) || e.kind == tar.TypeSymlink):
		why = notHistory
	case inGit && indexName().MatchString(below):
		if e.kind != tar.TypeReg || e.size > maxIndexBytes ||
			checkIndex(ctx, io.NewSectionReader(bytes.NewReader(start(e.size)), 0, e.size), sha1.Size) != nil {
			why = badIndex
		}
	case !inGit && fold(path.Base(name)) == "head" && e.kind != tar.TypeDir:
		if e.kind != tar.TypeReg || headText().Match(start(headBytes)) {
			why = makesGit
		}
	}
	return content, why, err
}
