package cli

import (
	"strings"
	"sync"
	"unicode/utf8"
)

// A capture keeps the first or the last bytes of a stream, in memory that
// follows its limit and not the stream.
type capture struct {
	limit int
	tail  bool

	mu        sync.Mutex
	kept      []byte
	truncated bool
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.truncated = c.truncated || len(c.kept)+len(p) > c.limit
	if !c.tail {
		c.kept = append(c.kept, p[:min(len(p), c.limit-len(c.kept))]...)
		return len(p), nil
	}
	if c.kept = append(c.kept, p...); len(c.kept)/2 > c.limit {
		c.kept = append(c.kept[:0], c.kept[len(c.kept)-c.limit:]...)
	}
	return len(p), nil
}

// text returns what was kept, cut between characters, and whether there was more.
func (c *capture) text() (kept string, truncated bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	data := c.kept[max(0, len(c.kept)-c.limit):]
	switch {
	case c.truncated && c.tail:
		for range utf8.UTFMax - 1 {
			if len(data) > 0 && !utf8.RuneStart(data[0]) {
				data = data[1:]
			}
		}
	case c.truncated:
		for i := len(data) - 1; i >= max(0, len(data)-utf8.UTFMax); i-- {
			if utf8.RuneStart(data[i]) {
				if !utf8.FullRune(data[i:]) {
					data = data[:i]
				}
				break
			}
		}
	}
	// Map turns each byte that is not UTF-8 into U+FFFD.
	return strings.Map(func(r rune) rune { return r }, string(data)), c.truncated
}
