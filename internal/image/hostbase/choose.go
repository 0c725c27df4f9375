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

// choose takes the version that asked names, or else the best that it accepts,
// or else the best of the rest. found has the machine's default first.
func choose(found []Toolchain, asked stack.Runtime) (chosen Toolchain, fits bool) {
	fitting := where(found, func(t Toolchain) bool { return asked.Accepts(t.Version) })
	if len(fitting) == 0 {
		return best(found, asked), false
	}
	if named := releasesOf(fitting, asked.Version); len(named) > 0 {
		return newest(named), true
	}
	if asked.From == "" && !keepsCompatible(asked.Stack) {
		return fitting[0], true
	}
	return best(fitting, asked), true
}

// keepsCompatible reports whether a stack's releases build all that earlier
// ones did.
func keepsCompatible(kind stack.Name) bool { return kind == stack.Go || kind == stack.Rust }

// best takes the newest release of the line that is nearest to the wanted one.
// An older line is a last resort where the repository asks for Node, or for
// what none of these is; otherwise it only loses a tie.
func best(found []Toolchain, asked stack.Runtime) Toolchain {
	if keepsCompatible(asked.Stack) {
		return newest(found)
	}
	wanted := releaseLine(asked.Stack, asked.Version)
	distance := func(t Toolchain) int {
		ahead := releaseLine(t.Stack, t.Version) - wanted
		switch {
		case ahead >= 0:
			return 2 * ahead
		case asked.Stack == stack.Node || !asked.Accepts(t.Version):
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
func tooOld(asked stack.Runtime, got Toolchain) error {
	isLeast := asked.AtLeast || asked.Range != ""
	if asked.Stack != stack.Go || !isLeast || slices.Compare(numbers(got.Version), numbers(asked.Version)) >= 0 {
		return nil
	}
	return sandbox.WithHint(fmt.Errorf("%w that is new enough: %s, and the newest here is %s", ErrNoToolchain,
		request(asked), got.Version),
		fmt.Sprintf("install go %s, or name an image that has it with --image", asked.Version))
}

func mismatch(asked stack.Runtime, got Toolchain) string {
	return fmt.Sprintf("%s, but this machine has %s, which the box gets", request(asked),
		cmp.Or(got.Version, "a version that it does not state"))
}

func request(asked stack.Runtime) string {
	wanted := cmp.Or(asked.Range, asked.Version)
	if asked.Range == "" && asked.AtLeast {
		wanted += " or newer"
	}
	return fmt.Sprintf("%s asks for %s %s", asked.From, asked.Stack, wanted)
}

// releasesOf picks 20.1.0 and 20.3.1 for the version 20.
func releasesOf(found []Toolchain, version string) []Toolchain {
	prefix := numbers(version)
	return where(found, func(t Toolchain) bool {
		has := numbers(t.Version)
		return slices.Equal(has[:min(len(has), len(prefix))], prefix)
	})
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
