package mcp

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func randomText(rng *rand.Rand, pieces []string, most int) string {
	var b strings.Builder
	for range rng.IntN(most) {
		b.WriteString(pieces[rng.IntN(len(pieces))])
	}
	return b.String()
}

// trickle writes text in pieces of random size, until w fails.
func trickle(rng *rand.Rand, w io.Writer, text string) {
	for chunk := range slices.Chunk([]byte(text), 1+rng.IntN(9)) {
		if _, err := w.Write(chunk); err != nil {
			return
		}
	}
}

func TestEscapesGoWhereverTheWritesDivideThem(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	escapes := []string{
		"\x1b[0m", "\x1b[38;5;196m", "\x1b[?25l", "\x1b(B", "\x1b7", "\x1b]0;títle\a", "\x1b]8;;https://a.test\x1b\\",
	}
	for range 500 {
		var coloured, want, got strings.Builder
		for range 10 {
			plain := randomText(rng, []string{"a", "[", "m", "]", "é", "😀", "\n", "\t", "1;"}, 5)
			coloured.WriteString(plain + randomText(rng, escapes, 3))
			want.WriteString(plain)
		}
		// One that never ends costs no more than its line.
		if trickle(rng, &plainWriter{w: &got}, coloured.String()+"\x1b]open\nlast"); got.String() != want.String()+"\nlast" {
			t.Fatalf("%q became %q", coloured.String(), got.String())
		}
	}
}

func TestAnyTextFitsAndKeepsItsEnds(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, piece := range []string{"a", "\n", "<", "\x01", `"`, "😀", "\u2028"} {
		whole := "START" + strings.Repeat(piece, 20_000+rng.IntN(1000)) + "END"
		got := fit(replyBytes, func(room int) string { return shorten(whole, room) })
		size := wireSize(got)
		if size > replyBytes || size < replyBytes*8/10 || !strings.HasPrefix(got, "START") ||
			!strings.HasSuffix(got, "END") || !utf8.ValidString(got) {
			t.Errorf("many of %q: %d bytes, %.20q", piece, size, got)
		}
	}
}

func TestPagesAddUpToTheFile(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		file, room := randomText(rng, []string{"abc", "é", "😀", "\n", "\r\n"}, 80), 4+rng.IntN(30)
		for read := 0; read < len(file); {
			w := window{skipBytes: int64(read), limit: 2 * room}
			trickle(rng, &w, file)
			page := firstPart(w.kept, room, 0)
			if len(page) == 0 || len(page) > room || !utf8.Valid(page) || !strings.HasPrefix(file[read:], string(page)) ||
				int(w.line) != strings.Count(file[:read], "\n") {
				t.Fatalf("%q from %d in %d bytes: %q, line %d", file, read, room, page, w.line)
			}
			read += len(page)
		}
		lines := slices.Collect(bytes.Lines([]byte(file)))
		for i, want := range lines {
			w := window{skipLines: int64(i), limit: len(file)}
			if trickle(rng, &w, file); !bytes.Equal(firstPart(w.kept, len(file), 1), want) {
				t.Fatalf("line %d of %q: %q", i+1, file, w.kept)
			}
		}
	}
}

func TestEdits(t *testing.T) {
	for _, c := range []struct {
		content string
		edit    editInput
		want    string // or a part of the error
	}{
		{"a $1 b", editInput{OldText: "$1", NewText: "$&"}, "a $& b"},
		{"a a", editInput{OldText: "a", NewText: "b"}, "occurs 2 times"},
		{"a a", editInput{OldText: "a", NewText: "b", ReplaceAll: true}, "b b"},
		{"a", editInput{OldText: "b"}, "is not in it"},
		{"", editInput{}, "is empty"},
		{"\uFEFFa\r\nb\r\n", editInput{OldText: "a\nb", NewText: "a\nc\r\nb"}, "\uFEFFa\r\nc\r\nb\r\n"},
		{"a\r\nb\n", editInput{OldText: "b", NewText: "b\nc"}, "a\r\nb\nc\n"},
	} {
		got, _, err := c.edit.apply(c.content)
		if err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v on %q: %q, %v", c.edit, c.content, got, err)
		}
	}
}

func TestTheHomeFolderIsNoDefaultRoot(t *testing.T) {
	above := t.TempDir()
	home, project := filepath.Join(above, "home"), filepath.Join(above, "home", "project")
	if err := os.MkdirAll(project, 0o700); err != nil {
		t.Fatal(err)
	}
	for dir, want := range map[string]int{above: 0, home: 0, project: 1} {
		t.Chdir(dir)
		roots, err := resolveRoots([]string{"HOME=" + home, "USERPROFILE=" + home}, nil)
		if len(roots) != want || err != nil {
			t.Errorf("in %s the roots are %q, %v", dir, roots, err)
		}
	}
}
