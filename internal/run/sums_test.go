package run

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf16"
)

var (
	sumOfA = sha256.Sum256([]byte("a"))
	hexOfA = fmt.Sprintf("%x", sumOfA)
)

func TestParseSums(t *testing.T) {
	for line, name := range map[string]string{
		"H  f":                 "f",
		"H *f":                 "f",
		"H f":                  "f",
		"H  ./d//f":            "d/f",
		"H  *f":                "*f",
		"H   spaced ":          " spaced ",
		`H  back\nslash`:       `back\nslash`,
		`\H  new\nline\\n\r`:   "new\nline\\n\r",
		"SHA256 (a) = b) = H":  "a) = b",
		"SHA2-256(f)= H":       "f",
		"# note\n\nH  f\nH  f": "f",
	} {
		for _, digits := range []string{hexOfA, strings.ToUpper(hexOfA)} {
			text := strings.NewReplacer("SHA", "SHA", "H", digits).Replace(line)
			s, err := parseSums([]byte(text))
			if err != nil || !maps.Equal(s.files, map[string]digest{name: sumOfA}) {
				t.Errorf("parseSums(%q) = %v, %v; want only %q", text, s, err, name)
			}
		}
	}
}

func TestParseSumsRefuses(t *testing.T) {
	for text, want := range map[string]string{
		hexOfA:                    "line 1: want 64 hex digits",
		"\n" + hexOfA[1:] + "  f": "line 2: want 64 hex digits",
		hexOfA + "0  f":           "want 64 hex digits",
		hexOfA + "  ../f":         "not a path inside",
		hexOfA + "  /etc/f":       "not a path inside",
		`\` + hexOfA + `  a\tb`:   "unknown escape",
		hexOfA + "  f\n" + strings.Repeat("0", 64) + "  ./f": "line 2: \"f\" already has another",
	} {
		if _, err := parseSums([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("parseSums(%q) gave %v, want %q", text, err, want)
		}
	}
}

// format writes files as sha256sum does.
func format(files map[string]digest) string {
	var b strings.Builder
	for name, sum := range files {
		fmt.Fprintf(&b, "\\%x  %s\n", sum, strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(name))
	}
	return b.String()
}

func TestAnyNameSurvivesAnyEncoding(t *testing.T) {
	rng, letters := rand.New(rand.NewPCG(1, 2)), []rune("an *#\\\n\r\té😀()=")
	for range 200 {
		files := map[string]digest{}
		for range 1 + rng.IntN(5) {
			name := ""
			for range 1 + rng.IntN(6) {
				name += string(letters[rng.IntN(len(letters))])
			}
			files[name] = sha256.Sum256([]byte(name))
		}
		clean := format(files)
		windows := "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n")
		var little, big []byte
		for _, unit := range utf16.Encode([]rune(windows)) {
			little, big = append(little, byte(unit), byte(unit>>8)), append(big, byte(unit>>8), byte(unit))
		}
		for _, data := range [][]byte{[]byte(clean), []byte(windows), little, big} {
			if s, err := parseSums(data); err != nil || !maps.Equal(s.files, files) {
				t.Fatalf("parseSums(%q) = %v, %v", data, s, err)
			}
		}
	}
}

func FuzzParseSums(f *testing.F) {
	f.Add([]byte(hexOfA + " *./a/b\r\n\\" + hexOfA + "  a\\nb\n"))
	f.Add([]byte("SHA256 (f) = " + hexOfA))
	f.Add([]byte("\xff\xfe#\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := parseSums(data)
		if err != nil {
			return
		}
		for name := range s.files {
			if !fs.ValidPath(strings.ToValidUTF8(name, "?")) {
				t.Errorf("%q is not inside the context", name)
			}
		}
		if again, err := parseSums([]byte(format(s.files))); err != nil || !maps.Equal(again.files, s.files) {
			t.Errorf("written out and read again: %v, %v", again, err)
		}
	})
}

func TestSpacesAtTheEndOfALine(t *testing.T) {
	for _, c := range []struct {
		line  string
		files []string
		ok    bool
	}{
		{"%s  f \t", []string{"f"}, true},
		{"SHA256 (f) = %s  ", []string{"f"}, true},
		{"%s  f ", []string{"f "}, true},
		{"%s  f ", []string{"f", "f "}, false}, // one line vouches for one file
	} {
		s, err := parseSums(fmt.Appendf(nil, c.line+"\r\n", hexOfA))
		if err != nil {
			t.Fatal(err)
		}
		var archive bytes.Buffer
		w := tar.NewWriter(&archive)
		for _, name := range c.files {
			_ = w.WriteHeader(&tar.Header{Name: name, Size: 1})
			_, _ = w.Write([]byte("a"))
		}
		_ = w.Close()
		if err := s.check(&archive); (err == nil) != c.ok {
			t.Errorf("%q with the files %q: %v", c.line, c.files, err)
		}
	}
}
