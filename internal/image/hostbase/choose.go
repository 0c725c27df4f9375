package hostbase

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
)

// choose takes the first toolchain that satisfies want. Failing that it takes
// one of the same release line, then the nearest newer one, then the newest.
func choose(found []Toolchain, want stack.Runtime) (chosen Toolchain, fits bool) {
	wanted := numbers(want.Version)
	if i := slices.IndexFunc(found, func(t Toolchain) bool { return want.Accepts(t.Version) }); i >= 0 {
		return found[i], true
	}
	line := wanted[:min(len(wanted), 2)]
	if want.Stack == stack.Node {
		line = wanted[:min(len(wanted), 1)]
	}
	if i := slices.IndexFunc(found, func(t Toolchain) bool { return startsWith(numbers(t.Version), line) }); i >= 0 {
		return found[i], false
	}
	ascending := slices.SortedStableFunc(slices.Values(found), byVersion)
	for _, t := range ascending {
		if slices.Compare(numbers(t.Version), wanted) > 0 {
			return t, false
		}
	}
	return ascending[len(ascending)-1], false
}

func mismatch(want stack.Runtime, got Toolchain) string {
	wanted, have := want.Version, got.Version
	if want.Range != "" {
		wanted = want.Range
	} else if want.AtLeast {
		wanted += " or newer"
	}
	if have == "" {
		have = "a version that it does not state"
	}
	return fmt.Sprintf("%s asks for %s %s, but this machine has %s, which the box gets", want.From, want.Stack, wanted, have)
}

func byVersion(a, b Toolchain) int { return slices.Compare(numbers(a.Version), numbers(b.Version)) }

func startsWith(version, prefix []int) bool {
	return len(version) >= len(prefix) && slices.Equal(version[:len(prefix)], prefix)
}

// numbers reads a version up to its first part that is not a number.
func numbers(version string) []int {
	var parts []int
	for part := range strings.SplitSeq(version, ".") {
		n, err := strconv.Atoi(part)
		if err != nil {
			break
		}
		parts = append(parts, n)
	}
	return parts
}
