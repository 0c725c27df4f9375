// Package version compares toolchain versions, and reads the ranges of npm,
// PEP 440 and Poetry as far as they apply to a toolchain.
package version

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/sandbox/sandbox/internal/text/lazy"
)

var (
	digits = lazy.Regexp(`\d{1,9}(\.\d{1,9}){0,2}`)
	// suffixed matches a version, with what marks a release before or after it.
	suffixed = lazy.Regexp(`(\d+(?:\.(?:\d+|[xX*])){0,2})[\w.+*-]*`)
	// sameMajor matches a compatible release of PEP 440 that is npm's ^. The others are its ~.
	sameMajor = lazy.Regexp(`~=(\s*\d+(?:\.\d+)?(?:[\s,]|$))`)
	asNpm     = strings.NewReplacer("~=", "~", "===", "=", "==", "=")
)

// Numeric returns the first run of dotted numbers in s: "1.25" for "go1.25rc1".
func Numeric(s string) string { return digits().FindString(s) }

// Major returns the first part of a version of Java, whose 8 is also written 1.8.
func Major(v string) string {
	major, _, _ := strings.Cut(strings.TrimPrefix(v, "1."), ".")
	return major
}

// parse reads a version, and gives each part that it lacks the value missing.
func parse(s string, missing uint64) *semver.Version {
	parts := []uint64{missing, missing, missing}
	for i, part := range strings.Fields(strings.ReplaceAll(Numeric(s), ".", " ")) {
		parts[i], _ = strconv.ParseUint(part, 10, 64) // it is at most nine digits
	}
	return semver.New(parts[0], parts[1], parts[2], "", "")
}

// Compare orders two versions. Missing parts count as zero.
func Compare(a, b string) int { return parse(a, 0).Compare(parse(b, 0)) }

// A Range is the versions that are in any of its alternatives.
type Range []*semver.Constraints

// ParseRange reads a range, and reports whether s is one.
func ParseRange(s string) (r Range, ok bool) {
	for _, text := range alternatives(s) {
		text = sameMajor().ReplaceAllString(suffixed().ReplaceAllString(text, "$1"), "^$1")
		alternative, err := semver.NewConstraint(cmp.Or(asNpm.Replace(text), "*"))
		if err != nil {
			return nil, false
		}
		r = append(r, alternative)
	}
	return r, true
}

// Contains reports whether v is in the range. A version with missing parts
// stands for the newest of its line, as an image tag does.
func (r Range) Contains(v string) bool {
	const newest = 1 << 30
	return slices.ContainsFunc(r, func(c *semver.Constraints) bool { return c.Check(parse(v, newest)) })
}

// Pick returns the first of lines that is in the range, or else a version that
// the range itself names, or else "".
func (r Range) Pick(lines []string) string {
	candidates := slices.Concat(lines, digits().FindAllString(fmt.Sprint(r), -1))
	return cmp.Or(slices.DeleteFunc(candidates, func(v string) bool { return !r.Contains(v) })...)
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
			if len(x)+len(y) >= semver.MaxConstraintLen { // it could not be read again
				return a
			}
			both = append(both, x+" "+y)
		}
	}
	return strings.Join(both, " || ")
}

func alternatives(s string) []string {
	all := strings.Split(strings.ReplaceAll(s, "||", "|"), "|")
	for i := range all {
		all[i] = strings.Trim(all[i], ", \t\n")
	}
	return all
}
