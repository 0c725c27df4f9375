// Package version compares toolchain versions, and reads the ranges of npm,
// PEP 440 and Poetry as far as they apply to a toolchain.
package version

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/text/lazy"
)

// A number is the known leading parts of a version: "3.12" and "3.12.x" have two.
type number []int

var digits = lazy.Regexp(`\d{1,9}(\.\d{1,9}){0,2}`)

func parse(s string) number {
	var n number
	for part := range strings.SplitSeq(digits().FindString(s), ".") {
		if value, err := strconv.Atoi(part); err == nil {
			n = append(n, value)
		}
	}
	return n
}

// fill completes n to three parts.
func (n number) fill(with int) number { return append(slices.Clone(n), with, with, with)[:3] }

// Numeric returns the first run of dotted numbers in s: "1.25" for "go1.25rc1".
func Numeric(s string) string { return digits().FindString(s) }

// Compare orders two versions. Missing parts count as zero.
func Compare(a, b string) int { return slices.Compare(parse(a).fill(0), parse(b).fill(0)) }

// A Range is a set of versions: alternatives, in one of which all terms must hold.
type Range [][]term

type term struct {
	op    string
	bound number
}

var (
	hyphenRange = lazy.Regexp(`(\S+)\s+-\s+(\S+)`)
	termPattern = lazy.Regexp(`^(>=|<=|===?|!=|~=|~>|[<>=^~])?\s*[vV]?((?:\d{1,9}|[xX*])(?:\.(?:\d{1,9}|[xX*]))*)` +
		`(?:[-+.]?[A-Za-z][\w.]*|-\d+)?(?:[\s,]+|$)`)
)

// ParseRange reads a range, and reports whether s is one.
func ParseRange(s string) (Range, bool) {
	var r Range
	for _, alternative := range alternatives(s) {
		rest := hyphenRange().ReplaceAllString(alternative, ">=$1 <=$2")
		var terms []term
		for rest != "" {
			m := termPattern().FindStringSubmatch(rest)
			if m == nil {
				return nil, false
			}
			terms, rest = append(terms, term{m[1], parse(m[2])}), rest[len(m[0]):]
		}
		r = append(r, terms)
	}
	return r, true
}

func (t term) holds(v number) bool {
	if len(t.bound) == 0 {
		return true
	}
	shares := func(parts int) bool { return slices.Equal(v[:parts], t.bound[:parts]) }
	order := slices.Compare(v[:len(t.bound)], t.bound)
	switch t.op {
	case ">=":
		return order >= 0
	case ">":
		return order > 0
	case "<=":
		return order <= 0
	case "<":
		return order < 0
	case "!=":
		return order != 0
	case "^":
		return order >= 0 && shares(1)
	case "~", "~>":
		return order >= 0 && shares(min(2, len(t.bound)))
	case "~=":
		return order >= 0 && shares(max(1, len(t.bound)-1))
	}
	return order == 0
}

// Contains reports whether v is in the range. A version with missing parts
// stands for the newest of its line, as an image tag does.
func (r Range) Contains(v string) bool {
	const newest = 1 << 30
	full := parse(v).fill(newest)
	return slices.ContainsFunc(r, func(terms []term) bool {
		return !slices.ContainsFunc(terms, func(t term) bool { return !t.holds(full) })
	})
}

// Pick returns the first of lines that is in the range, or else a version that
// the range itself names, or else "".
func (r Range) Pick(lines []string) string {
	if i := slices.IndexFunc(lines, r.Contains); i >= 0 {
		return lines[i]
	}
	for _, t := range slices.Concat(r...) {
		parts := make([]string, len(t.bound))
		for i, part := range t.bound {
			parts[i] = strconv.Itoa(part)
		}
		if v := strings.Join(parts, "."); v != "" && r.Contains(v) {
			return v
		}
	}
	return ""
}

// Both words the range of the versions that are in a and in b. An empty range has all.
func Both(a, b string) string {
	if a == "" || a == "*" || a == b {
		return b
	}
	if b == "*" {
		return a
	}
	var both []string
	for _, x := range alternatives(a) {
		for _, y := range alternatives(b) {
			both = append(both, x+" "+y)
		}
	}
	return strings.Join(both, " || ")
}

func alternatives(s string) []string {
	all := strings.Split(strings.ReplaceAll(s, "||", "|"), "|")
	for i := range all {
		all[i] = strings.TrimSpace(all[i])
	}
	return all
}
