package stack

import (
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/stack/version"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// AsOfVariable is set in a box whose dependencies were resolved as of a time.
const AsOfVariable = "CA_SANDBOX_AS_OF"

// Day is AsOf for people.
func (g Given) Day() string { return strings.TrimSuffix(g.AsOf, "T23:59:59Z") }

// IsPast reports whether anything can have been released since AsOf. Only notes may depend on that.
func (g Given) IsPast() bool { return g.IsBefore(time.Now().UTC().Format(time.RFC3339)) }

// IsBefore reports whether there is an AsOf, and it comes before a time or its start, such as 2022-09.
func (g Given) IsBefore(start string) bool { return g.AsOf != "" && g.AsOf < start }

// Dated is for a project with dependencies that nothing pins. It returns
// the call that gives its install step the date, if there is one.
func (r *Repo) Dated() (calls []string) {
	if r.AsOf == "" {
		return nil
	}
	r.Plan.Dated = true
	r.Setenv(AsOfVariable + "=" + r.AsOf)
	if r.IsPast() {
		r.Note("what nothing pins is resolved as of %s", r.Day())
	}
	return []string{shell.Join("as_of", r.AsOf)}
}

// Undatable is Dated for a manager that has no such setting.
func (r *Repo) Undatable(dir, manager string) {
	if r.IsPast() {
		r.Note("the project in %s has no lockfile, and %s cannot resolve as of %s, so it has today's versions",
			dir, manager, r.Day())
	}
}

// LinesAsOf puts first the Lines that packages supported at a time, which takes
// them half a year from a release. The others follow from the oldest.
func (t Toolchain) LinesAsOf(asOf string) []string {
	at, err := time.Parse(time.RFC3339, asOf)
	if err != nil {
		return t.Lines
	}
	settled := at.AddDate(0, -6, 1-at.Day()).Format("2006-01")
	isEarly := func(line string) bool { return t.Released[line] > settled }
	early := slices.DeleteFunc(slices.Clone(t.Lines), func(line string) bool { return !isEarly(line) })
	slices.SortFunc(early, version.Compare)
	return append(slices.DeleteFunc(slices.Clone(t.Lines), isEarly), early...)
}
