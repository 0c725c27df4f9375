package compare

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
)

// A Group is the part of a Change that goes under one heading, as people read it.
type Group struct {
	Label, Title string // one word, and a heading
	Lines        []Line
}

// A Line is one test, edit or package. Subject and Message hold the guest's text, and Remark only ours.
type Line struct{ Subject, Remark, Message string }

// Groups words the change, the gravest first. It leaves out the empty groups.
func (c *Change) Groups() (groups []Group) {
	add := func(label, title string, lines []Line) {
		if len(lines) > 0 {
			groups = append(groups, Group{label, title, lines})
		}
	}
	add("broken", "Broken", brokenLines(c.Broken))
	add("flaky", "Flaky", each(c.Flaky, flakyLine))
	add("removed", "Tests removed", each(c.Removed, Test.Worded))
	add("skipped", "Tests that no longer run", each(c.Skipped, Test.Worded))
	add("command", "Edits to how the tests are run", editLines(c.Commands))
	add("package", "Packages", c.packageLines())
	add("fixed", "Fixed", each(c.Fixed, Test.Worded))
	add("failing", "Still failing", each(c.StillFailing, Test.Worded))
	add("added", "Tests added", each(c.Added, Test.Worded))
	add("note", "Notes on the base", each(c.Base.Notes, func(note string) Line { return Line{Subject: note} }))
	return groups
}

// Tally counts the change's tests and reruns, on one line of our own text.
func (c *Change) Tally() string {
	tally := fmt.Sprintf("%d broken, %d fixed, %d still failing", len(c.Broken), len(c.Fixed), len(c.StillFailing))
	for i, list := range [][]Test{c.Flaky, c.Added, c.Removed, c.Skipped} {
		if len(list) > 0 {
			tally += fmt.Sprint(", ", len(list), " ", []string{"flaky", "added", "removed", "skipped"}[i])
		}
	}
	if c.Reruns != (Reruns{}) {
		tally += fmt.Sprintf("; reruns: %d of the change, %d of the base", c.Reruns.Change, c.Reruns.Base)
	}
	switch {
	case c.Verdict == Unknown:
		tally += "; tests did not run, and a new failure could hide among them"
	case c.Verdict == Broken && len(c.Broken) == 0:
		tally += "; no test runs any more"
	}
	return tally
}

// Worded names a test by its place.
func (t Test) Worded() Line {
	place := t.File
	if t.Line > 0 {
		place += fmt.Sprint(":", t.Line)
	}
	line := Line{Subject: t.Name}
	if place != "" && place != "." && !strings.HasPrefix(t.Name, t.File) {
		line.Subject = place + " " + t.Name
	}
	switch {
	case t.Step:
		line.Remark = "(a step)"
	case t.Change == NotRun:
		line.Remark = "(no command ran it)"
	case t.Change == Failed && t.Base == Absent:
		line.Remark = "(new, and it fails)"
	case t.Change == Failed && t.Base != Passed && t.Base != Failed:
		line.Remark = "(the base did not run it)"
	}
	return line
}

// brokenLines sums up the tests that a failure has kept from running.
func brokenLines(tests []Test) (lines []Line) {
	var stopped []Test
	for _, t := range tests {
		if t.Change == Stopped {
			stopped = append(stopped, t)
			continue
		}
		line := t.Worded()
		line.Message = t.Message
		lines = append(lines, line)
	}
	if len(stopped) > 0 {
		line := Line{Subject: stopped[0].Worded().Subject, Remark: "passed, and now does not get to run"}
		if len(stopped) > 1 {
			line.Remark = fmt.Sprintf("and %d more passed, and now do not get to run", len(stopped)-1)
		}
		lines = append(lines, line)
	}
	return lines
}

func flakyLine(t Test) Line {
	runs := func(first State, later []State) string {
		return strings.Join(each(append([]State{first}, later...), func(s State) string { return string(s) }), ", ")
	}
	remark := fmt.Sprintf("(base: %s; change: %s)", runs(t.Base, t.BaseReruns), runs(t.Change, t.ChangeReruns))
	return Line{Subject: t.Worded().Subject, Remark: remark}
}

func editLines(edits []stack.CommandEdit) []Line {
	return each(edits, func(e stack.CommandEdit) Line {
		marked := func(mark string) func(string) string { return func(line string) string { return mark + line } }
		lines := append(each(e.Removed, marked("- ")), each(e.Added, marked("+ "))...)
		return Line{Subject: e.File, Message: strings.Join(lines, "\n")}
	})
}

// packageLines has first what ran code.
func (c *Change) packageLines() []Line {
	if !c.Packages.Observed {
		return []Line{{Remark: "not known, since a side's could not be listed"}}
	}
	var active, rest []Line
	add := func(verb string, packages []Package) {
		for _, p := range packages {
			versions := cmp.Or(p.Change, p.Base)
			if verb == "changed" {
				versions = p.Base + " -> " + p.Change + strings.TrimSuffix(" from "+p.Source, " from ")
			}
			line := Line{Subject: p.Stack + " " + p.Name + " " + versions, Remark: verb + map[string]string{
				"ran": ", and its install script ran", "blocked": ", and its install script was blocked",
				"unknown": ", and it may have run an install script",
			}[p.InstallScript], Message: attempts(p.Hosts, p.BaitRead)}
			if verb == "removed" {
				line.Remark, line.Message = verb, ""
			}
			if line.Remark != verb || line.Message != "" {
				active = append(active, line)
			} else {
				rest = append(rest, line)
			}
		}
	}
	if tried := attempts(c.Packages.NewHosts, c.Packages.NewBaitRead); tried != "" {
		active = []Line{{Remark: "the install did what the base's did not:", Message: tried}}
	}
	add("added", c.Packages.Added)
	add("changed", c.Packages.Changed)
	add("removed", c.Packages.Removed)
	return append(active, rest...)
}

func attempts(hosts []sandbox.Attempt, bait []string) (lines string) {
	for _, file := range bait {
		lines += "read the made-up credentials in " + file + "\n"
	}
	for _, c := range hosts {
		lines += "asked for " + c.Host + ": " + c.Verdict + "\n"
	}
	return lines
}

func each[From, To any](items []From, one func(From) To) (all []To) {
	for _, item := range items {
		all = append(all, one(item))
	}
	return all
}
