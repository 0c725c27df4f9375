package archive

import (
	"archive/tar"
	"bytes"
	"context"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// copyOut is ExtractPath to a folder that the box did not start from.
func copyOut(ctx context.Context, r io.Reader, source, dest string) ([]string, error) {
	return ExtractPath(ctx, r, source, dest, time.Time{})
}

// tarOf builds an archive from lines: "dir/", "file=content", "link -> target",
// "hard => file" and "fifo|".
func tarOf(t testing.TB, lines ...string) []byte {
	t.Helper()
	var headers []*tar.Header
	for _, line := range lines {
		h := &tar.Header{Name: line, Typeflag: tar.TypeDir, Mode: 0o755}
		if name, target, ok := strings.Cut(line, " -> "); ok {
			h.Typeflag, h.Name, h.Linkname = tar.TypeSymlink, name, target
		} else if name, target, ok := strings.Cut(line, " => "); ok {
			h.Typeflag, h.Name, h.Linkname = tar.TypeLink, name, target
		} else if name, content, ok := strings.Cut(line, "="); ok {
			h.Typeflag, h.Name, h.Linkname, h.Mode = tar.TypeReg, name, content, 0o644
		} else if name, ok := strings.CutSuffix(line, "|"); ok {
			h.Typeflag, h.Name = tar.TypeFifo, name
		}
		headers = append(headers, h)
	}
	return tarOfHeaders(t, headers...)
}

// tarOfHeaders takes a regular file's content from its Linkname.
func tarOfHeaders(t testing.TB, headers ...*tar.Header) []byte {
	t.Helper()
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, h := range headers {
		content := ""
		if h.Typeflag == tar.TypeReg {
			content, h.Linkname, h.Size = h.Linkname, "", int64(len(h.Linkname))
		}
		must(t, w.WriteHeader(h))
		_, err := w.Write([]byte(content))
		must(t, err)
	}
	must(t, w.Close())
	return b.Bytes()
}

// plant makes the files that lines describe in a new directory.
func plant(t testing.TB, lines ...string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, line := range lines {
		if name, target, ok := strings.Cut(line, " -> "); ok {
			must(t, os.Symlink(target, filepath.Join(dir, name)))
		} else if name, content, ok := strings.Cut(line, "="); ok {
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
			must(t, os.Chtimes(filepath.Join(dir, name), time.Time{}, copyTime(time.Unix(0, 0)))) // an earlier copy
		} else {
			must(t, os.MkdirAll(filepath.Join(dir, line), 0o755))
		}
	}
	t.Cleanup(func() {
		_ = filepath.WalkDir(dir, func(name string, d fs.DirEntry, err error) error {
			if err == nil && d.IsDir() {
				err = os.Chmod(name, 0o755)
			}
			return err
		})
	})
	return dir
}

// listing describes a directory as plant's lines, sorted.
func listing(t testing.TB, dir string) []string {
	t.Helper()
	return slices.Sorted(maps.Keys(walk(t, dir)))
}

func walk(t testing.TB, dir string) map[string]fs.FileMode {
	t.Helper()
	found := map[string]fs.FileMode{}
	must(t, filepath.WalkDir(dir, func(full string, d fs.DirEntry, err error) error {
		if err != nil || full == dir {
			return err
		}
		line := filepath.ToSlash(full[len(dir)+1:])
		switch d.Type() {
		case fs.ModeDir:
			line += "/"
		case fs.ModeSymlink:
			target, err := os.Readlink(full)
			must(t, err)
			line += " -> " + target
		case 0:
			content, err := os.ReadFile(full)
			must(t, err)
			line += "=" + string(content)
		}
		info, err := d.Info()
		must(t, err)
		found[line] = info.Mode()
		return nil
	}))
	return found
}

func wantListing(t *testing.T, dir string, want ...string) {
	t.Helper()
	if got := listing(t, dir); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("the directory holds\n%q, want\n%q", got, want)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if (err == nil) != (part == "") || err != nil && !strings.Contains(err.Error(), part) {
		t.Errorf("error = %v, want %q", err, part)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func needUnix(t testing.TB) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix links and modes")
	}
}
