package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"testing"
	"time"
)

func openRoot(t *testing.T, dir string) *os.Root {
	t.Helper()
	root, err := os.OpenRoot(dir)
	must(t, err)
	t.Cleanup(func() { must(t, root.Close()) })
	return root
}

func TestWrite(t *testing.T) {
	needUnix(t)
	top := plant(t, "secret=s", "box/d/", "box/d/f=1", "box/d/l -> ../../secret", "box/out -> ..", "box/in -> d")
	root := openRoot(t, top+"/box")
	for name, want := range map[string][]string{
		"d/f":        {"x=1"},
		"d":          {"x/", "x/f=1", "x/l -> ../../secret"},
		"in/.":       {"x/", "x/f=1", "x/l -> ../../secret"},
		"out/secret": nil,
		"out/.":      nil,
		"../secret":  nil,
		"missing":    nil,
	} {
		var b bytes.Buffer
		if err := Write(t.Context(), &b, root, name); want == nil {
			if err == nil || b.Len() > 0 {
				t.Errorf("Write(%q) gave %d bytes and %v", name, b.Len(), err)
			}
			continue
		}
		dir := plant(t)
		scan := newScanner(t.Context(), &b)
		scan.guests = true
		_, err := extract(scan, RootName(name), dir+"/x", time.Time{})
		must(t, err)
		wantListing(t, dir, want...)
	}
}

func TestAFileThatChangesSizeIsNotCut(t *testing.T) {
	for size, want := range map[int64]string{1: `"f": it shrank`, 3: `"f": it grew`} {
		top := plant(t, "f=12")
		resize := func(*tar.Header) bool { return os.Truncate(top+"/f", size) == nil }
		wantError(t, WriteEdited(t.Context(), io.Discard, openRoot(t, top), "f", resize), want)
	}
}

func TestCopiesKeepFractionsOfASecond(t *testing.T) {
	top, then := plant(t, "f=1"), time.Unix(1e9, 6e8)
	must(t, os.Chtimes(top+"/f", then, then))
	var written, filtered bytes.Buffer
	must(t, Write(t.Context(), &written, openRoot(t, top), "f"))
	_, err := Filter(t.Context(), &filtered, &written, "f")
	must(t, err)
	header, err := tar.NewReader(&filtered).Next()
	must(t, err)
	if !header.ModTime.Equal(then) {
		t.Errorf("got %v, want %v", header.ModTime, then)
	}
}

func TestPipeReportsTheFirstFailure(t *testing.T) {
	flood := func(w io.Writer) error { _, err := io.Copy(w, endless([]byte("x"))); return err }
	drain := func(r io.Reader) error { _, err := io.ReadAll(r); return err }
	wantError(t, Pipe(flood, func(io.Reader) error { return errors.New("disk full") }), "disk full")
	wantError(t, Pipe(func(io.Writer) error { return errors.New("no such file") }, drain), "no such file")
	late := func(w io.Writer) error { _, _ = io.WriteString(w, "x"); return errors.New("bad checksum") }
	wantError(t, Pipe(late, func(io.Reader) error { return nil }), "bad checksum")
	wantError(t, Pipe(func(io.Writer) error { return nil }, drain), "")
}
