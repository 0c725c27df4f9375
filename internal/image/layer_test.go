package image

import (
	"archive/tar"
	"bytes"
	"io"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sandbox/sandbox/internal/stack"
)

func archiveOf(headers ...tar.Header) []byte {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, header := range headers {
		_ = w.WriteHeader(&header) // a test of the result shows what failed
	}
	_ = w.Close()
	return b.Bytes()
}

// layerOf returns the names that a layer lets through, having checked them.
func layerOf(t *testing.T, stream []byte) (names []string) {
	var out bytes.Buffer
	_ = newLayer(tar.NewWriter(&out), nil).add(io.LimitReader(bytes.NewReader(stream), 1<<20), keptFolders[0])
	for r := tar.NewReader(&out); ; {
		h, err := r.Next()
		if err != nil {
			return names
		}
		linksOut := h.Typeflag == tar.TypeLink && !within(path.Clean(h.Linkname), "deps")
		if !strings.HasPrefix(path.Clean(h.Name), "deps/") || h.Mode&^0o755 != 0 || h.Uid != uid || linksOut ||
			h.PAXRecords["SCHILY.xattr.security.capability"] != "" || !strings.ContainsRune("0125", rune(h.Typeflag)) {
			t.Errorf("let through %+v", h)
		}
		names = append(names, h.Name)
	}
}

var hostileLayer = archiveOf(
	tar.Header{Typeflag: tar.TypeDir, Name: "deps/"},
	tar.Header{Typeflag: tar.TypeDir, Name: "deps/dir/", Mode: 0o3777},
	tar.Header{Typeflag: tar.TypeReg, Name: "deps/setuid", Mode: 0o6777,
		PAXRecords: map[string]string{"SCHILY.xattr.security.capability": "x"}},
	tar.Header{Typeflag: tar.TypeSymlink, Name: "deps/link", Linkname: "/work/repo/a"},
	tar.Header{Typeflag: tar.TypeLink, Name: "deps/same", Linkname: "deps/setuid"},
	tar.Header{Typeflag: tar.TypeLink, Name: "deps/shadow", Linkname: "deps/../etc/shadow"},
	tar.Header{Typeflag: tar.TypeChar, Name: "deps/device"},
	tar.Header{Typeflag: tar.TypeFifo, Name: "deps/fifo"},
	tar.Header{Typeflag: tar.TypeReg, Name: "deps/.wh..wh..opq"},
	tar.Header{Typeflag: tar.TypeReg, Name: "deps/../etc/passwd"},
	tar.Header{Typeflag: tar.TypeReg, Name: "depsx"},
)

func TestOnlyPlainEntriesOfDepsReachAnImage(t *testing.T) {
	if got, want := layerOf(t, hostileLayer),
		[]string{"deps/dir", "deps/setuid", "deps/link", "deps/same"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	sparse := archiveOf(tar.Header{Typeflag: tar.TypeReg, Name: "deps/huge", Size: maxLayer + 1})
	if err := newLayer(tar.NewWriter(io.Discard), nil).add(bytes.NewReader(sparse), keptFolders[0]); err == nil ||
		!strings.Contains(err.Error(), "32 GiB") {
		t.Errorf("a huge file: %v", err)
	}
}

func FuzzCopyLayer(f *testing.F) {
	f.Add(hostileLayer)
	f.Fuzz(func(t *testing.T, stream []byte) { layerOf(t, stream) })
}

func TestPasswordsInURLsAreMaskedWhereverAReadEnds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 50 {
		filler := strings.Repeat("test ", random.IntN(30000))
		var in io.Reader = strings.NewReader(filler + "http://me:test@a.test https://test@b.test")
		if i%10 == 0 {
			in = iotest.OneByteReader(in)
		}
		var out bytes.Buffer
		if err := newURLMask([]string{"test"}).copy(&out, in); err != nil ||
			out.String() != filler+"http://me:xxxx@a.test https://xxxx@b.test" {
			t.Fatalf("after %d bytes: %q, %v", len(filler), strings.TrimPrefix(out.String(), filler), err)
		}
	}
}

func TestInputsStayInTheRepository(t *testing.T) {
	for _, file := range []stack.File{
		{Path: "../a"}, {Path: "/a"}, {Path: "a/../../b"}, {Path: "../repo/a"}, {Path: "a", Link: true},
	} {
		if WriteInputs(tar.NewWriter(io.Discard), []stack.File{file}) == nil {
			t.Errorf("took %+v", file)
		}
	}
}
