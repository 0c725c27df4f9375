package archive

import (
	"bytes"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// checkContained extracts archives in turn into a directory that already has
// links to its surroundings, and checks all that the package promises.
func checkContained(t *testing.T, archives ...[]byte) {
	top := plant(t, "dest/", "dest/o -> ..", "dest/v -> ../victim", "victim=safe")
	dest := filepath.Join(top, "dest")
	for _, archive := range archives {
		before := listing(t, top)
		source := "."
		if !bytes.HasPrefix(archive, []byte("./")) {
			source = "v" // aimed at the old link
		}
		if _, err := copyOut(t.Context(), bytes.NewReader(archive), source, dest); err != nil {
			wantListing(t, top, before...)
			continue
		}
		for line, mode := range walk(t, top) {
			if slices.Contains(before, line) &&
				(line == "dest/o -> .." || line == "dest/v -> ../victim" || line == "victim=safe") {
				continue
			}
			if !strings.HasPrefix(line, "dest/") || mode&^(fs.ModePerm|fs.ModeDir|fs.ModeSymlink) != 0 {
				t.Fatalf("%q (%v) landed", line, mode)
			}
			name, _, _ := strings.Cut(line, " -> ")
			end, err := filepath.EvalSymlinks(filepath.Join(top, name))
			if err == nil && !slices.Contains(before, line) && !strings.HasPrefix(end+"/", dest+"/") {
				t.Fatalf("%q leads to %s", line, end)
			}
		}
		if content, _ := os.ReadFile(filepath.Join(top, "victim")); string(content) != "safe" {
			t.Fatalf("the victim holds %q", content)
		}
	}
}

func randomLines(rng *rand.Rand) []string {
	name := func(from ...string) string {
		parts := make([]string, 1+rng.IntN(3))
		for i := range parts {
			parts[i] = from[rng.IntN(len(from))]
		}
		return strings.Join(parts, "/")
	}
	lines := []string{"./"}
	for range rng.IntN(10) {
		at, to := name("a", "a", "b", "c", "o", "v", ".."), name("a", "b", "c", "o", "v", "victim", ".", "..", "..")
		lines = append(lines, at+[]string{"/", "=x", " -> " + to, " -> " + to, " -> /" + to, " => " + to}[rng.IntN(6)])
	}
	return lines
}

func TestRandomArchivesStayContained(t *testing.T) {
	needUnix(t)
	rng := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		checkContained(t, tarOf(t, randomLines(rng)...), tarOf(t, randomLines(rng)...))
	}
}

// What Filter passes, and what Write makes of the result, both extract with
// nothing skipped to the tree that the original gives.
func TestFilterAndWriteAgreeWithExtract(t *testing.T) {
	needUnix(t)
	rng := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		archive, direct := tarOf(t, randomLines(rng)...), plant(t)
		_, err := copyOut(t.Context(), bytes.NewReader(archive), ".", direct+"/d")
		must(t, err)
		var filtered, written bytes.Buffer
		_, err = Filter(t.Context(), &filtered, bytes.NewReader(archive), ".")
		must(t, err)
		must(t, Write(t.Context(), &written, openRoot(t, direct), "d/."))
		for _, again := range []*bytes.Buffer{&filtered, &written} {
			dir := plant(t)
			if skipped, err := copyOut(t.Context(), again, ".", dir+"/d"); err != nil || skipped != nil {
				t.Fatalf("skipped %q, error %v", skipped, err)
			}
			wantListing(t, dir, listing(t, direct)...)
		}
	}
}

func FuzzExtract(f *testing.F) {
	needUnix(f)
	f.Add(tarOf(f, "./", "a -> .", "b -> a/..", "o/victim=x", "h => v", "p|"))
	f.Add(tarOf(f, "v=x"))
	f.Add(tarOf(f, "s/", "s/d/l -> ../f", "s/f=1", "s/g => s/f"))
	f.Add(tarOf(f, "./", ".git/config=x", ".git/index=DIRC", "d/HEAD=ref:", "d/commondir=."))
	f.Fuzz(func(t *testing.T, archive []byte) {
		// Most mutations are no archive, and the disk is what takes the time.
		archive = withChecksums(archive)
		if _, err := Filter(t.Context(), &smallWriter{room: 1 << 20}, bytes.NewReader(archive), "v"); err == nil {
			checkContained(t, archive)
		}
	})
}

// A smallWriter refuses the gigabytes that a sparse file can claim.
type smallWriter struct{ room int }

func (w *smallWriter) Write(p []byte) (int, error) {
	if w.room -= len(p); w.room < 0 {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}

// withChecksums mends each header, or nearly no mutation would get past it.
func withChecksums(archive []byte) []byte {
	archive = bytes.Clone(archive)
	for block := range slices.Chunk(archive, 512) {
		if len(block) < 512 || string(block[257:262]) != "ustar" {
			continue
		}
		copy(block[148:156], "        ")
		sum := 0
		for _, b := range block {
			sum += int(b)
		}
		for i := 153; i >= 148; i, sum = i-1, sum/8 {
			block[i] = '0' + byte(sum%8)
		}
	}
	return archive
}
