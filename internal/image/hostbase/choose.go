package hostbase

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/version"
)

// choose takes the version that asked names, or else the best that it accepts,
// or else the best of the rest. found has the machine's default first.
func (b *Base) choose(found []Toolchain, asked stack.Runtime) (Toolchain, error) {
	hint := fmt.Sprintf("install %s %s, or name an image that has it with --image", asked.Stack, asked.Version)
	fitting := where(found, func(t Toolchain) bool { return asked.Accepts(t.Version) })
	switch named := releasesOf(fitting, asked.Version); {
	case len(found) == 0:
		return Toolchain{}, sandbox.WithHint(fmt.Errorf("%w for %s", ErrNoToolchain, asked.Stack), hint)
	case len(named) > 0:
		return newest(named), nil
	case asked.From == "" && !keepsCompatible(asked.Stack):
		return found[0], nil
	case len(fitting) > 0:
		return best(fitting, asked), nil
	}
	got := best(found, asked)
	request := fmt.Sprintf("%s asks for %s %s", asked.From, asked.Stack, cmp.Or(asked.Range, asked.Version))
	if asked.Range == "" && asked.AtLeast {
		request += " or newer"
	}
	// A Go below the least that the repository allows would refuse every command itself.
	if asked.Stack == stack.Go && (asked.AtLeast || asked.Range != "") && version.Compare(got.Version, asked.Version) < 0 {
		err := fmt.Errorf("%w that is new enough: %s, and the newest here is %s", ErrNoToolchain, request, got.Version)
		return Toolchain{}, sandbox.WithHint(err, hint)
	}
	b.Warnings = append(b.Warnings, fmt.Sprintf("%s, but this machine has %s, which the box gets", request,
		cmp.Or(got.Version, "a version that it does not state")))
	return got, nil
}

// chooseOthers takes the other JDKs that asked names.
func (b *Base) chooseOthers(found []Toolchain, asked stack.Runtime, chosen Toolchain) (others []Toolchain) {
	for _, major := range asked.Others {
		if named := releasesOf(found, major); len(named) == 0 {
			b.Warnings = append(b.Warnings, "the build names the toolchain java "+major+", which this machine lacks")
		} else if !chosen.isRelease(major) {
			jdk := newest(named)
			jdk.home = stack.OtherJDK(major)
			others = append(others, jdk)
		}
	}
	return others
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
func releaseLine(kind stack.Name, release string) int {
	var major, minor int
	_, _ = fmt.Sscanf(release, "%d.%d", &major, &minor) // what is missing is zero
	if kind == stack.Node || kind == stack.Java {
		return major
	}
	return minor
}

func newest(found []Toolchain) Toolchain { return slices.MaxFunc(found, byMerit) }

// byMerit puts previews before stable releases, and each from old to new.
func byMerit(a, b Toolchain) int {
	switch {
	case a.preview == b.preview:
		return version.Compare(a.Version, b.Version)
	case a.preview:
		return -1
	}
	return 1
}

func where(found []Toolchain, keep func(Toolchain) bool) []Toolchain {
	return slices.DeleteFunc(slices.Clone(found), func(t Toolchain) bool { return !keep(t) })
}

// isRelease holds for 20.1.0 and 20.3.1, of the version 20.
func (t Toolchain) isRelease(of string) bool { return strings.HasPrefix(t.Version+".", of+".") }

func releasesOf(found []Toolchain, line string) []Toolchain {
	return where(found, func(t Toolchain) bool { return t.isRelease(line) })
}
