// Package capture keeps a bounded part of a stream as text.
package capture

import (
	"strings"
	"sync"
	"unicode/utf8"
)

// A Buffer keeps the first or the last bytes of a stream, in memory that
// follows its limit and not the stream.
type Buffer struct {
	Limit int
	Tail  bool // keep the end, and not the start

	mu        sync.Mutex
	kept      []byte
	truncated bool
}

func (c *Buffer) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.truncated = c.truncated || len(c.kept)+len(p) > c.Limit
	if !c.Tail {
		c.kept = append(c.kept, p[:min(len(p), c.Limit-len(c.kept))]...)
		return len(p), nil
	}
	if c.kept = append(c.kept, p...); len(c.kept)/2 > c.Limit {
		c.kept = append(c.kept[:0], c.kept[len(c.kept)-c.Limit:]...)
	}
	return len(p), nil
}

// Text returns what was kept, cut between characters, and whether there was more.
func (c *Buffer) Text() (kept string, truncated bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	data := c.kept[max(0, len(c.kept)-c.Limit):]
	for i := 1; c.truncated && i < utf8.UTFMax && len(data) > 0; i++ {
		if c.Tail && !utf8.RuneStart(data[0]) {
			data = data[1:]
		} else if end := max(0, len(data)-i); !c.Tail && !utf8.FullRune(data[end:]) {
			data = data[:end]
			break
		}
	}
	// Map turns each byte that is not UTF-8 into U+FFFD.
	return strings.Map(func(r rune) rune { return r }, string(data)), c.truncated
}
