package testrun

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/text"
)

// maxLine is how much of a line is looked at.
const maxLine = 2 << 10

var (
	// foundNone matches a runner's word that it had nothing to run, in all or in one package.
	foundNone = lazy.Regexp(`(?i)^(?:\[\w+\])?\W*(No tests defined|Task .*:test NO-SOURCE|no tests ran|Ran 0 tests|Found 0 test|\d+ deselected.* in \d|No tests? (files |suites? )?(were )?found|Error: No test files found|` +
		`0 passing|tests 0$|running 0 tests|Couldn.t find any files to test|No tests to run|Tests run: 0,|.*\[no (test files|tests to run)\]$)`)
	// ranSome matches its word that it ran some, or failed to build them.
	ranSome = lazy.Regexp(`(?i)^(?:\[\w+\])?\W*((ok|FAIL)\s|Task .*:test( FAILED)?$|BUILD FAILURE|Ran [1-9]\d* test|running [1-9]\d* test|tests [1-9]\d*$|Tests run: [1-9]|error(\[E\d+\])?: could not compile)|\b[1-9]\d* (tests? )?(pass|fail)(ed|ing)?\b`)
)

// A Reader reads a suite's output in flat memory.
type Reader struct {
	mu         sync.Mutex
	none, some bool
	hints      []string
	symptoms   []int // those that have been seen
}

// Stream returns a writer for one of the suite's streams.
func (r *Reader) Stream() io.Writer { return &lines{reader: r} }

// lines holds the unfinished line of one stream.
type lines struct {
	reader  *Reader
	partial []byte
}

func (l *lines) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		l.partial = append(l.partial, piece[:min(len(piece), maxLine-len(l.partial))]...)
		if piece[len(piece)-1] == '\n' {
			l.reader.read(strings.TrimSpace(text.Plain(string(l.partial))))
			l.partial = l.partial[:0]
		}
	}
	return len(p), nil
}

func (r *Reader) read(line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.some:
	case foundNone().MatchString(line):
		r.none = true
	case ranSome().MatchString(line):
		r.some = true
	}
	for i, s := range symptoms {
		if hint := s.hintFor(line); hint != "" && !slices.Contains(r.symptoms, i) {
			r.symptoms, r.hints = append(r.symptoms, i), append(r.hints, hint)
		}
	}
}

// FoundNoTests reports whether the runner said that there were none, and never that it ran any.
func (r *Reader) FoundNoTests() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.none && !r.some
}

// Hints name each way in which the box, and not the code, may have caused a failure.
func (r *Reader) Hints() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.hints)
}

// Lacked reports whether the output shows that the box was without something that a command needs.
func (r *Reader) Lacked() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.symptoms, func(i int) bool { return symptoms[i].lack })
}
