package text

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// onTerminal writes s in pieces of a size.
func onTerminal(s string, size int) string {
	var screen strings.Builder
	terminal := &Terminal{To: &screen}
	for ; s != ""; s = s[min(size, len(s)):] {
		_, _ = terminal.Write([]byte(s[:min(size, len(s))]))
	}
	terminal.Settle()
	return screen.String()
}

func TestATerminalGetsTextAndColours(t *testing.T) {
	for sent, want := range map[string]string{
		"naïve ✓\r\n\tend":               "naïve ✓\r\n\tend",
		"\x1b[1;38:5:9mred":              "\x1b[1;38:5:9mred\x1b[0m",
		"a\x1b]52;c;aGk=\ab":             "ab",
		"a\x1bP$qm\x1b\\b":               "ab",
		"a\x1b[6n\x1b[2J\x1b[>4;2mb":     "ab",
		"\x1b]0;never ended\nnext":       `\x1b]0;never ended` + "\nnext",
		"\x1bc\x05\u009b6n\x9b\u202e":    `\x1bc\x05\x9b6n` + "\ufffd" + `\u202e`,
		"\x1b\x1b[6n[6n and a cut \x1b[": `\x1b[6n and a cut \x1b[`,
	} {
		for _, size := range []int{1, 3, 100} {
			if got := onTerminal(sent, size); got != want {
				t.Errorf("%q in pieces of %d shows %q, want %q", sent, size, got, want)
			}
		}
	}
}

func TestNoStreamGetsAControlToATerminal(t *testing.T) {
	pieces := strings.Split("\x1b \x1b[ \x1b] \x1b\\ \a m 6n 31 ; P \n \xc2 \x9b é (", " ")
	allowed := regexp.MustCompile(`\x1b\[[0-9;:]*m|\n`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var sent string
		for range random.IntN(12) {
			sent += pieces[random.IntN(len(pieces))]
		}
		got := onTerminal(sent, 1+random.IntN(4))
		if !utf8.ValidString(got) || strings.ContainsFunc(allowed.ReplaceAllString(got, ""), unicode.IsControl) {
			t.Fatalf("%q shows %q", sent, got)
		}
		if whole := onTerminal(sent, 100); got != whole {
			t.Fatalf("%q shows %q in pieces, and %q whole", sent, got, whole)
		}
	}
}
