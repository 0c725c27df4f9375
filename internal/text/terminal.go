package text

import (
	"bytes"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/sandbox/sandbox/internal/text/lazy"
)

// maxSequence is the longest escape sequence that is taken for one.
const maxSequence = 1024

var (
	// sequence matches a whole control sequence, string command or choice of a character set.
	sequence = lazy.Regexp(`^\x1b(\[[0-?]*[ -/]*[@-~]|[\]P^_X][^\a\x1b\n]*(\a|\x1b\\)|[()][0-~])`)
	// unfinished matches what more bytes could make into a sequence.
	unfinished = lazy.Regexp(`^\x1b(\[[0-?]*[ -/]*|[\]P^_X][^\a\x1b\n]*\x1b?|[()])?$`)
	style      = lazy.Regexp(`^\x1b\[[0-9;:]*m$`)
)

// A Terminal passes an untrusted stream on as text and colours. It drops other
// escape sequences, and spells out as Clean does all controls but \n, \r and \t.
// What it writes ends in no part of a sequence, so two can share a screen.
type Terminal struct {
	To io.Writer

	mu     sync.Mutex
	held   []byte // the start of a sequence or of a character
	styled bool
}

func (t *Terminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var out bytes.Buffer
	rest := append(t.held, p...)
	for len(rest) > 0 {
		n := t.next(&out, rest)
		if n == 0 {
			break
		}
		rest = rest[n:]
	}
	t.held = bytes.Clone(rest)
	if _, err := out.WriteTo(t.To); err != nil {
		return 0, err
	}
	return len(p), nil
}

// next shows the first piece of data and returns its length, which is 0 if it is not whole yet.
func (t *Terminal) next(out *bytes.Buffer, data []byte) int {
	switch c := data[0]; {
	case c >= ' ' && c <= '~' || c == '\n' || c == '\r' || c == '\t':
		out.WriteByte(c)
		return 1
	case c == '\x1b':
		head := data[:min(len(data), maxSequence)]
		if found := sequence().Find(head); found != nil {
			if style().Match(found) {
				t.styled = true
				out.Write(found)
			}
			return len(found)
		}
		if len(head) < maxSequence && unfinished().Match(head) {
			return 0
		}
	case !utf8.FullRune(data):
		return 0
	}
	_, n := utf8.DecodeRune(data)
	out.WriteString(Clean(string(data[:n])))
	return n
}

// Settle shows what was held back and turns the colours off, so that the stream
// cannot hide what is printed after it.
func (t *Terminal) Settle() {
	t.mu.Lock()
	defer t.mu.Unlock()
	end := Clean(string(t.held))
	if t.styled {
		end += "\x1b[0m"
	}
	if t.held, t.styled = nil, false; end != "" {
		_, _ = io.WriteString(t.To, end) // a terminal that has gone needs none of it
	}
}
