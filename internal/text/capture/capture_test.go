package capture

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzCapture checks that valid text is cut to its longest whole start or end.
func FuzzCapture(f *testing.F) {
	for limit := range uint8(24) {
		f.Add("a€😀é b€😀é", limit, limit%5)
	}
	f.Fuzz(func(t *testing.T, s string, limit, size uint8) {
		if !utf8.ValidString(s) {
			t.Skip()
		}
		for tail, isEnd := range map[bool]func(string, string) bool{false: strings.HasPrefix, true: strings.HasSuffix} {
			c := &Buffer{Limit: int(limit), Tail: tail}
			for chunk := range slices.Chunk([]byte(s), int(size)+1) {
				_, _ = c.Write(chunk)
			}
			got, truncated := c.Text()
			if most := min(len(s), int(limit)); !isEnd(s, got) || len(got) > most || len(got) <= most-utf8.UTFMax ||
				truncated != (len(s) > int(limit)) {
				t.Errorf("%q to %d bytes, tail %t: %q, truncated %t", s, limit, tail, got, truncated)
			}
		}
	})
}
