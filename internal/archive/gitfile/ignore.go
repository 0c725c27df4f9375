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
	glob     string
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
		line = trimSpaces(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
		if line != "" && line[0] != '#' {
			patterns = append(patterns, parsePattern(strings.Clone(line))) // not the comments around it
		}
	}
	if patterns == nil {
		return r
	}
	return &Rules{outer: r, dir: dir, patterns: patterns, foldCase: foldCase}
}

func parsePattern(line string) pattern {
	p := pattern{line: line}
	line, p.negated = strings.CutPrefix(line, "!")
	line, p.dirOnly = strings.CutSuffix(line, "/")
	p.anchored = strings.Contains(line, "/")
	p.glob = strings.ReplaceAll(strings.TrimPrefix(line, "/"), `**\/`, "**/")
	return p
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
	base := path[strings.LastIndex(path, "/")+1:]
	for ; r != nil && *steps >= 0; r = r.outer {
		for _, p := range slices.Backward(r.patterns) {
			subject := base
			if p.anchored {
				subject = path[len(r.dir):]
			}
			if *steps--; (isDir || !p.dirOnly) && match(p.glob, subject, r.foldCase, steps) {
				return !p.negated
			}
		}
	}
	return false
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
