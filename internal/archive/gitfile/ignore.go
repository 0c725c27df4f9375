// Package gitfile parses git's ignore files, index and config, so that a folder
// can be read as git would read it without running git on it.
package gitfile

import (
	"slices"
	"strings"
)

// Rules are the ignore files that apply in one directory. They are immutable,
// and nil ignores nothing.
type Rules struct {
	outer    *Rules
	dir      string
	patterns []pattern
	foldCase bool
}

type pattern struct {
	line     string
	negated  bool
	dirOnly  bool
	anchored bool // matches the whole path, and not just its last element
	glob     glob
}

// PatternBytes is the size of an ignore file without its comments. Rules take
// memory in proportion to it.
func PatternBytes(content string) (n int) {
	for line := range strings.Lines(content) {
		if line[0] != '#' {
			n += len(line)
		}
	}
	return n
}

// With adds an ignore file that outranks those in r. Its patterns are relative
// to dir, which is empty or ends in a slash.
func (r *Rules) With(dir, content string, foldCase bool) *Rules {
	var patterns []pattern
	for line := range strings.Lines(content) {
		if p, ok := parsePattern(line, foldCase); ok {
			patterns = append(patterns, p)
		}
	}
	if patterns == nil {
		return r
	}
	return &Rules{outer: r, dir: dir, patterns: patterns, foldCase: foldCase}
}

func parsePattern(line string, foldCase bool) (pattern, bool) {
	line = trimSpaces(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
	if line == "" || line[0] == '#' {
		return pattern{}, false
	}
	p := pattern{line: strings.Clone(line)} // not the comments around it
	line, p.negated = strings.CutPrefix(line, "!")
	line, p.dirOnly = strings.CutSuffix(line, "/")
	p.anchored = strings.Contains(line, "/")
	var ok bool
	p.glob, ok = compile(strings.TrimPrefix(line, "/"), foldCase)
	return p, ok
}

// trimSpaces drops the trailing spaces that no backslash protects.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && len(trimmed) < len(line) {
		return trimmed + " "
	}
	return trimmed
}

// Ignored reports whether the rules exclude path itself. Whatever lies in an
// ignored directory is ignored as well; the caller sees to that. The work is
// taken from steps, and the answer means nothing once that is negative.
func (r *Rules) Ignored(path string, isDir bool, steps *int64) bool {
	for ; r != nil && *steps >= 0; r = r.outer {
		rel := path[len(r.dir):]
		if r.foldCase {
			rel = lower(rel)
		}
		*steps -= int64(len(rel))
		elements := strings.Split(rel, "/")
		for i := len(r.patterns) - 1; i >= 0 && *steps >= 0; i-- {
			if p := &r.patterns[i]; p.matches(elements, isDir, steps) {
				return !p.negated
			}
		}
	}
	return false
}

func (p *pattern) matches(elements []string, isDir bool, steps *int64) bool {
	if !p.anchored {
		elements = elements[len(elements)-1:]
	}
	*steps--
	return (isDir || !p.dirOnly) && p.glob.matches(elements, steps)
}

// Unanchored is an ignore file of the patterns that mean the same in any directory.
func (r *Rules) Unanchored() string {
	var lines []string
	for ; r != nil; r = r.outer {
		for _, p := range slices.Backward(r.patterns) {
			if !p.anchored {
				lines = append(lines, p.line+"\n")
			}
		}
	}
	slices.Reverse(lines)
	return strings.Join(lines, "")
}

// lower folds as git does: ASCII only, and byte by byte.
func lower(s string) string {
	b := []byte(s)
	for i, c := range b {
		if 'A' <= c && c <= 'Z' {
			b[i] += 'a' - 'A'
		}
	}
	return string(b)
}
