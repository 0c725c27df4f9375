package compare

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
)

// An Install is what one side's box was given.
type Install struct {
	// Inventory is what builtin.Inventory printed.
	Inventory string
	Report    sandbox.Report
}

// A Package is a dependency, direct or not, that differs between the two sides.
type Package struct {
	Stack string `json:"stack"` // or "apt"
	Name  string `json:"name"`
	// Base and Change are its versions, with ", " between them. A side that lacks the package has none.
	// If some give way to others, those that stay are left out.
	Base   string `json:"base,omitempty"`
	Change string `json:"change,omitempty"`
	// Source is where the change takes it from, if only that differs.
	Source string `json:"source,omitempty"`
	// InstallScript is "ran", "blocked", "none" or "unknown". Hosts and BaitRead are
	// what its script asked for and read, where the manager tells whose script did.
	InstallScript string            `json:"installScript"`
	Hosts         []sandbox.Attempt `json:"hosts,omitempty"`
	BaitRead      []string          `json:"baitRead,omitempty"`
}

// Packages are what a change does to the install. No list is nil.
type Packages struct {
	// Observed is false if a side's packages could not be listed. The lists are then empty.
	Observed bool      `json:"observed"`
	Added    []Package `json:"added"`
	Removed  []Package `json:"removed"`
	Changed  []Package `json:"changed"`
	// NewHosts and NewBaitRead are what the change's install asked for and read, and the base's did not.
	NewHosts    []sandbox.Attempt `json:"newHosts"`
	NewBaitRead []string          `json:"newBaitRead"`
}

type named struct{ stack, name string }

type copies struct{ versions, sources []string }

func (i Install) packages() map[named]copies {
	const maxField, maxCopies = 300, 20
	all := map[named]copies{}
	for line := range strings.Lines(i.Inventory) {
		fields := append(strings.SplitN(strings.TrimSuffix(line, "\n"), "\t", 4), "", "", "")
		for n, field := range fields {
			fields[n] = text.Line(text.Mask(field[:min(len(field), maxField)]))
		}
		if c := all[named{fields[0], fields[1]}]; fields[1] != "" && len(c.sources) < maxCopies {
			c.versions, c.sources = text.AppendNew(c.versions, fields[2]), text.AppendNew(c.sources, fields[3])
			all[named{fields[0], fields[1]}] = c
		}
	}
	return all
}

// Installs compares two installs. Either is nil if it is not known.
func Installs(base, change *Install) Packages {
	result := Packages{
		Observed: base != nil && change != nil, Added: []Package{}, Removed: []Package{}, Changed: []Package{},
		NewHosts: []sandbox.Attempt{}, NewBaitRead: []string{},
	}
	if !result.Observed {
		return result
	}
	before, after := base.packages(), change.packages()
	all := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.SortFunc(all, func(a, b named) int { return cmp.Compare(a.stack+" "+a.name, b.stack+" "+b.name) })
	for _, n := range slices.Compact(all) {
		was, is := before[n], after[n]
		p := Package{Stack: n.stack, Name: n.name, Base: joined(was.versions), Change: joined(is.versions)}
		if gone, come := without(was.versions, is.versions), without(is.versions, was.versions); gone != "" && come != "" {
			p.Base, p.Change = gone, come
		}
		switch {
		case was.versions == nil:
			result.Added = append(result.Added, p.withScripts(change.Report))
		case is.versions == nil:
			result.Removed = append(result.Removed, p.withScripts(base.Report))
		case p.Base != p.Change:
			result.Changed = append(result.Changed, p.withScripts(change.Report))
		case joined(was.sources) != joined(is.sources):
			p.Source = joined(is.sources)
			result.Changed = append(result.Changed, p.withScripts(change.Report))
		}
	}
	for _, c := range change.Report.Hosts {
		isSame := func(old sandbox.Contact) bool { return old.Endpoint == c.Endpoint && old.Verdict == c.Verdict }
		if !slices.ContainsFunc(base.Report.Hosts, isSame) {
			result.NewHosts = append(result.NewHosts, c.Attempt())
		}
	}
	for _, file := range change.Report.Bait {
		if !slices.Contains(base.Report.Bait, file) {
			result.NewBaitRead = append(result.NewBaitRead, file)
		}
	}
	return result
}

func without(versions, others []string) string {
	return joined(slices.DeleteFunc(slices.Clone(versions), func(v string) bool { return slices.Contains(others, v) }))
}

func joined(items []string) string { return strings.Join(slices.Sorted(slices.Values(items)), ", ") }

// spellings evens out how managers and their logs write one name, as in surefire for maven-surefire-plugin.
var spellings = strings.NewReplacer("_", "-", ".", "-", "maven-", "", "-maven", "", "-plugin", "")

// isAmong reports whether a report's list of NAME or NAME@VERSION has p.
func (p Package) isAmong(reported []string) bool {
	even := func(name string) string {
		if p.Stack == "node" {
			return name
		}
		return spellings.Replace(strings.ToLower(name[strings.LastIndex(name, ":")+1:]))
	}
	return slices.ContainsFunc(reported, func(name string) bool {
		if at := strings.LastIndex(name, "@"); at > 0 {
			name = name[:at]
		}
		return even(name) == even(p.Name)
	})
}

func (p Package) withScripts(report sandbox.Report) Package {
	switch {
	case p.Stack == "apt": // no script of theirs is ever run
		p.InstallScript = "none"
		return p
	case p.isAmong(report.Scripts):
		p.InstallScript = "ran"
	case p.isAmong(report.Blocked):
		p.InstallScript = "blocked"
	case report.ScriptsWatched:
		p.InstallScript = "none"
	default:
		p.InstallScript = "unknown"
	}
	for _, c := range report.Hosts {
		if p.isAmong(c.Packages) {
			p.Hosts = append(p.Hosts, c.Attempt())
		}
	}
	for _, file := range report.Bait {
		if p.isAmong(report.BaitBy[file]) {
			p.BaitRead = append(p.BaitRead, file)
		}
	}
	return p
}
