package hostbase

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
)

// choose takes the version that want names, or else the best that it accepts,
// or else the best of the rest. found has the machine's default first.
func choose(found []Toolchain, want stack.Runtime) (chosen Toolchain, fits bool) {
	fitting := where(found, func(t Toolchain) bool { return want.Accepts(t.Version) })
	if len(fitting) == 0 {
		return best(found, want), false
	}
	if named := where(fitting, func(t Toolchain) bool { return startsWith(numbers(t.Version), numbers(want.Version)) }); len(named) > 0 {
		return newest(named), true
	}
	if want.From == "" && !keepsCompatible(want.Stack) {
		return fitting[0], true
	}
	return best(fitting, want), true
}

// keepsCompatible reports whether a stack's releases build all that earlier
// ones did.
func keepsCompatible(kind stack.Name) bool { return kind == stack.Go || kind == stack.Rust }

// best takes the newest release of the line that is nearest to the wanted one.
// An older line is a last resort where the repository asks for Node, or for
// what none of these is; otherwise it only loses a tie.
func best(found []Toolchain, want stack.Runtime) Toolchain {
	if keepsCompatible(want.Stack) {
		return newest(found)
	}
	wanted := releaseLine(want.Stack, want.Version)
	distance := func(t Toolchain) int {
		ahead := releaseLine(t.Stack, t.Version) - wanted
		switch {
		case ahead >= 0:
			return 2 * ahead
		case want.Stack == stack.Node || !want.Accepts(t.Version):
			return 1000 - ahead
		}
		return 1 - 2*ahead
	}
	return slices.MinFunc(found, func(a, b Toolchain) int { return cmp.Or(distance(a)-distance(b), byMerit(b, a)) })
}

// releaseLine is 22 for Node 22.1.0, and 12 for Python 3.12.4.
func releaseLine(kind stack.Name, version string) int {
	parts := append(numbers(version), 0, 0)
	if kind == stack.Node || kind == stack.Java {
		return parts[0]
	}
	return parts[1]
}

func newest(found []Toolchain) Toolchain { return slices.MaxFunc(found, byMerit) }

// byMerit puts previews before stable releases, and each from old to new.
func byMerit(a, b Toolchain) int {
	switch {
	case a.preview == b.preview:
		return slices.Compare(numbers(a.Version), numbers(b.Version))
	case a.preview:
		return -1
	}
	return 1
}

func where(found []Toolchain, keep func(Toolchain) bool) []Toolchain {
	return slices.DeleteFunc(slices.Clone(found), func(t Toolchain) bool { return !keep(t) })
}

// tooOld refuses a Go below the least that the repository allows, since it
// would refuse every command itself.
func tooOld(want stack.Runtime, got Toolchain) error {
	isLeast := want.AtLeast || want.Range != ""
	if want.Stack != stack.Go || !isLeast || slices.Compare(numbers(got.Version), numbers(want.Version)) >= 0 {
		return nil
	}
	return sandbox.WithHint(fmt.Errorf("%w that is new enough: %s, and the newest here is %s", ErrNoToolchain, request(want), got.Version),
		fmt.Sprintf("install go %s, or name an image that has it with --image", want.Version))
}

func mismatch(want stack.Runtime, got Toolchain) string {
	return fmt.Sprintf("%s, but this machine has %s, which the box gets", request(want), cmp.Or(got.Version, "a version that it does not state"))
}

func request(want stack.Runtime) string {
	wanted := cmp.Or(want.Range, want.Version)
	if want.Range == "" && want.AtLeast {
		wanted += " or newer"
	}
	return fmt.Sprintf("%s asks for %s %s", want.From, want.Stack, wanted)
}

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
