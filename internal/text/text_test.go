package text

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"
)

func TestDecode(t *testing.T) {
	const clean = "a é 😀\nb\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	saved := []string{clean, crlf, "\uFEFF" + crlf, strings.ReplaceAll(clean, "\n", "\r")}
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		for _, s := range []string{crlf, "\uFEFF" + clean} {
			var data []byte
			for _, unit := range utf16.Encode([]rune(s)) {
				data = order.AppendUint16(data, unit)
			}
			saved = append(saved, string(data))
		}
	}
	for _, s := range saved {
		if got := string(Decode([]byte(s))); got != clean {
			t.Errorf("Decode(%q) = %q", s, got)
		}
	}
}

func FuzzClean(f *testing.F) {
	f.Add("\x1b]0;title\a\r\u009b2J\x9b\u202e")
	f.Fuzz(func(t *testing.T, s string) {
		obeyed := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' || r == '\u202e' }
		if got := Clean(s); strings.ContainsFunc(got, obeyed) || got != strings.ToValidUTF8(got, "") {
			t.Errorf("Clean(%q) = %q", s, got)
		}
	})
}

func TestMask(t *testing.T) {
	for in, want := range map[string]string{
		"via http://me:p@ss@proxy.test:3128/x": "via http://***@proxy.test:3128/x",
		"HTTPS://token@git.test/r":             "HTTPS://***@git.test/r",
		"ssh://me:word@git.test/r":             "ssh://me:***@git.test/r",
		"https://me:pa/ss@git.test/r":          "https://***@git.test/r",
		"https://npm.test:8443/@scope/a":       "https://npm.test:8443/@scope/a",
		"ssh://git@git.test/r":                 "ssh://git@git.test/r",
		"https://npm.test/@scope/a is s3cret":  "https://npm.test/@scope/a is ***",
	} {
		if got := Mask(in, "s3cret", ""); got != want {
			t.Errorf("Mask(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestLogKeepsAMaskedTail(t *testing.T) {
	log := &Log{Secrets: []string{"s3cret"}}
	for i := range 100 {
		fmt.Fprintln(log, i)
	}
	fmt.Fprint(log, "\x1b[31mthe s3")
	fmt.Fprint(log, "cret\a")
	if got := log.Tail(); !strings.HasPrefix(got, "71\n") || !strings.HasSuffix(got, "99\nthe ***\\x07") {
		t.Errorf("tail %q", got)
	}
}
