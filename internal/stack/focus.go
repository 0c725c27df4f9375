package stack

import (
	"slices"
)

// A Focus asks for some of a repository's tests. The suites that it gets may run more.
type Focus struct {
	// Names are as a runner prints them.
	Names []string
	// Files, relative to the repository, probably hold the tests or their data. With none, they are looked for.
	Files []string
	// Exact asks that the runner be told the names too. Then a name may be that of a file, and a file be unknown.
	Exact bool
}

// settled is an Exact focus with only those files that exist, and with none unless it has each test's.
func (f Focus) settled(r *Repo) Focus {
	isFile := func(name string) bool { return r.Has(name) }
	switch {
	case !f.Exact:
	case !slices.ContainsFunc(f.Names, func(name string) bool { return !isFile(name) }):
		return Focus{Files: f.Names}
	case slices.ContainsFunc(f.Files, func(file string) bool { return !isFile(file) }):
		f.Files = nil
	}
	return f
}

// A Focuser returns the commands for those tests of a focus that are in a project, or
// none if it cannot do better than the project's own. Of the Files, it gets the project's.
type Focuser func(r *Repo, p Project, f Focus) []Suite

// ApplyFocus is the planner that follows ApplySettings. A command that the settings give stays as it is.
func ApplyFocus(r *Repo) {
	if r.Focus == nil || len(r.Settings.Commands()) > 0 {
		return
	}
	var suites []Suite
	projectAt := r.Plan.ProjectFinder()
	whole, missed := r.Focus.settled(r), false
	for i, p := range r.Plan.Projects {
		focus := whole
		focus.Files = slices.DeleteFunc(slices.Clone(whole.Files), func(file string) bool {
			return projectAt(p.Stack, file) != i || !r.Has(file)
		})
		if len(focus.Files) == 0 && len(whole.Files) > 0 {
			continue
		}
		planner := r.planners[slices.IndexFunc(r.planners, func(one Planner) bool { return one.Name == p.Stack })]
		narrowed := planner.Focus(r, p, focus)
		missed = missed || len(narrowed) == 0 && len(focus.Files) > 0
		for _, s := range narrowed {
			s.Stack, s.Target, s.Origin, s.Env, s.Path = p.Stack, p.Dir, FromManifest, p.Env, p.Path
			s.Stated = r.Settings.Env(s.Dir)
			r.borrowSetup(&s)
			if !slices.ContainsFunc(suites, func(o Suite) bool { return o.Dir == s.Dir && o.Command == s.Command }) {
				suites = append(suites, s)
			}
		}
	}
	if len(suites) > 0 && !(whole.Exact && missed) {
		r.Plan.Suites, r.Plan.Focused = suites, true
	}
}

// Usual returns a project's standard command, which is a Fallback if none of its own is.
func (r *Repo) Usual(p Project) (Suite, bool) {
	for _, s := range r.Plan.Suites {
		if s.Stack == p.Stack && s.Target == p.Dir && (s.Origin == FromManifest || s.Origin == Fallback) {
			return s, true
		}
	}
	return Suite{}, false
}

// Above returns a project, and those of its stack that hold it, innermost first.
func (r *Repo) Above(p Project) (projects []Project) {
	for _, dir := range Ancestors(p.Dir) {
		i := slices.IndexFunc(r.Plan.Projects, func(o Project) bool { return o.Stack == p.Stack && o.Dir == dir })
		if i >= 0 {
			projects = append(projects, r.Plan.Projects[i])
		}
	}
	return projects
}

// maxFocusBytes leaves room, in one argument of a command, for all that goes with it.
const maxFocusBytes = 48 << 10

// Fit reports whether that many words can be given to a command.
func Fit(words []string) bool {
	size := 0
	for _, word := range words {
		size += len(word) + len(` ''`)
	}
	return len(words) > 0 && size <= maxFocusBytes
}
