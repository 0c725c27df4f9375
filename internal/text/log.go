package text

import (
	"strings"
	"sync"

	"github.com/sandbox/sandbox/internal/text/lazy"
)

const (
	tailLines = 30
	// A line is masked at up to maxLine bytes and shown at up to maxShown, so a
	// secret that the first cut splits is beyond the second.
	maxLine  = 64 << 10
	maxShown = 1000
)

var colour = lazy.Regexp(`\x1b\[[0-9;?]*[A-Za-z]`)

// Plain returns s without its colour and cursor codes.
func Plain(s string) string { return colour().ReplaceAllString(s, "") }

// A Log takes the output of an untrusted program, and keeps its last lines,
// masked and cleaned, in flat memory. It is safe for concurrent use.
type Log struct {
	Secrets []string
	OnLine  func(line string) // optional

	mu      sync.Mutex
	partial []byte
	tail    []string
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range p {
		if c == '\r' || c == '\n' {
			l.endLine()
		} else if len(l.partial) < maxLine {
			l.partial = append(l.partial, c)
		}
	}
	return len(p), nil
}

func (l *Log) endLine() {
	line := Mask(Plain(string(l.partial)), l.Secrets...)
	l.partial = l.partial[:0]
	if len(line) > maxShown {
		line = line[:maxShown] + "..."
	}
	if line = Clean(strings.TrimRight(line, " \t")); line == "" {
		return
	}
	l.tail = append(l.tail[max(0, len(l.tail)-tailLines+1):], line)
	if l.OnLine != nil {
		l.OnLine(line)
	}
}

// Tail ends any unfinished line, and returns the last lines.
func (l *Log) Tail() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.endLine()
	return strings.Join(l.tail, "\n")
}
