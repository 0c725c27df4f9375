package live

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// A Result is how a process ended.
type Result struct {
	Args           []string
	Code           int // -1 if a signal killed it
	Stdout, Stderr string

	t testing.TB
}

func (r Result) String() string {
	return fmt.Sprintf("%q exited %d\n--- stdout\n%s\n--- stderr\n%s", r.Args, r.Code, clip(r.Stdout), clip(r.Stderr))
}

// Want ends the test unless the exit code is code.
func (r Result) Want(code int) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("want exit %d: %s", code, r)
	}
	return r
}

// WantStdout fails the test unless stdout holds each part.
func (r Result) WantStdout(parts ...string) Result {
	r.t.Helper()
	return r.wantIn("stdout", r.Stdout, parts)
}

// WantStderr fails the test unless stderr holds each part.
func (r Result) WantStderr(parts ...string) Result {
	r.t.Helper()
	return r.wantIn("stderr", r.Stderr, parts)
}

func (r Result) wantIn(stream, text string, parts []string) Result {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.t.Errorf("want %q on %s: %s", part, stream, r)
		}
	}
	return r
}

// Decode reads stdout, which must be exactly one line of JSON.
func Decode[T any](r Result) T {
	r.t.Helper()
	var value T
	if strings.IndexByte(r.Stdout, '\n') != len(r.Stdout)-1 {
		r.t.Fatalf("stdout is not one line: %s", r)
	}
	if err := json.Unmarshal([]byte(r.Stdout), &value); err != nil {
		r.t.Fatalf("stdout is not the JSON expected: %v: %s", err, r)
	}
	return value
}

func clip(text string) string {
	const keep = 3000
	if len(text) <= 2*keep {
		return text
	}
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", text[:keep], len(text)-2*keep, text[len(text)-keep:])
}
