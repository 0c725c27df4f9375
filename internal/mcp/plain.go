package mcp

import (
	"bytes"
	"io"
)

// A plainWriter passes text on without its terminal escape sequences, wherever
// the writes divide them. A sequence that is still open at a newline ends there.
type plainWriter struct {
	w     io.Writer
	state escapeState
}

type escapeState int

const (
	inText    escapeState = iota
	inEscape              // after ESC
	inControl             // after ESC [, as in a colour
	inString              // after ESC ], as in a title or a link
)

func (p *plainWriter) Write(data []byte) (int, error) {
	const esc, bell = 0x1b, 0x07
	if p.state == inText && bytes.IndexByte(data, esc) < 0 {
		return p.w.Write(data)
	}
	kept := make([]byte, 0, len(data))
	for _, c := range data {
		switch {
		case c == esc:
			p.state = inEscape
		case p.state == inText || c == '\n' || c >= 0x80 && p.state != inString:
			p.state, kept = inText, append(kept, c)
		case p.state == inEscape && c == '[':
			p.state = inControl
		case p.state == inEscape && c == ']':
			p.state = inString
		case p.state == inEscape && c >= '0', p.state == inControl && c >= '@', c == bell:
			p.state = inText
		}
	}
	_, err := p.w.Write(kept)
	return len(data), err
}
