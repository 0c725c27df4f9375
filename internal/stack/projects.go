package stack

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// maxProjects bounds those of one stack that no manifest refers to.
const maxProjects = 64

// FailedInstalls holds the Marker of each project whose install failed.
const FailedInstalls = sandbox.DepsDir + "/uninstalled"

// testPath matches a file that is named as a test is, in any language.
var testPath = lazy.Regexp(`(?i)(^|/)((tests?|spec|__tests__)/|test_[^/]*$|` +
	`[^/]*([._-](test|spec)s?|(?-i:Tests?))\.\w+$)`)

// EachProject calls plan for the folders that are projects in their own right.
// plan adds to claimed the folders that a project takes in, such as its members.
func (r *Repo) EachProject(dirs []string, plan func(dir string, claimed map[string]bool)) {
	claimed, count := map[string]bool{}, 0
	var side, beyond []string
	for _, dir := range dirs {
		switch {
		case claimed[dir]:
		case IsSideFolder(dir) && !r.workflowsUse(dir) && !r.Settings.Names(dir):
			side = append(side, dir)
		case count == maxProjects:
			beyond = append(beyond, dir)
		default:
			count++
			plan(dir, claimed)
		}
	}
	isClaimed := func(dir string) bool { return claimed[dir] }
	side, beyond = slices.DeleteFunc(side, isClaimed), slices.DeleteFunc(beyond, isClaimed)
	r.uninstalled = slices.Concat(r.uninstalled, side, beyond)
	for _, dir := range side {
		r.LeaveOut(dir, "a side project that none of the repository's test commands runs")
	}
	for _, dir := range beyond {
		reason := fmt.Sprintf("past the limit of %d projects of one stack", maxProjects)
		r.Plan.LeftOut = append(r.Plan.LeftOut, LeftOut{Path: dir, Reason: reason, Ours: true})
	}
}

// workflowsUse reports whether a workflow job that tests also tests or builds something in dir.
func (r *Repo) workflowsUse(dir string) bool {
	return slices.ContainsFunc(r.WorkflowSuites(), func(s Suite) bool {
		return s.Needs == "" && s.Unusable == "" && (s.Target == dir || slices.Contains(s.PreparedIn, dir))
	})
}

// LeaveOut lists a folder that the repository does not mean to be tested, if it seems to have tests.
func (r *Repo) LeaveOut(dir, reason string) {
	if r.HasTests(dir) {
		r.Plan.LeftOut = append(r.Plan.LeftOut, LeftOut{Path: dir, Reason: reason})
	}
}

// IsNamedAsTest reports whether a file's path is like a test's, in any language.
func IsNamedAsTest(file string) bool { return testPath().MatchString(file) }

// HasTests reports whether a file below dir is named as a test is.
func (x *Index) HasTests(dir string) bool {
	return slices.ContainsFunc(x.Under(dir), func(e Entry) bool { return IsNamedAsTest(Relative(dir, e.Path)) })
}

// AddProject enters a project in the census.
func (r *Repo) AddProject(p Project) {
	if !r.IsEmbedded(p.Stack, p.Dir) {
		r.Plan.Projects = append(r.Plan.Projects, p)
	}
}

// HasTopProject reports whether a stack that was planned earlier has a project in the repository's top folder.
func (r *Repo) HasTopProject() bool {
	return slices.ContainsFunc(r.Plan.Projects, func(p Project) bool { return p.Dir == "." })
}

// OwnFiles returns the files below dir that match, apart from copies, test data, and
// what lies in a folder with one of the manifests.
func (x *Index) OwnFiles(dir string, pattern *regexp.Regexp, manifests ...string) []string {
	return slices.DeleteFunc(x.FilesUnder(dir, pattern), func(file string) bool {
		between := Ancestors(path.Dir(file))
		between = between[:slices.Index(between, dir)]
		return notOwnDir().MatchString(path.Dir(Relative(dir, file))) ||
			slices.ContainsFunc(InEach(between, manifests...), func(manifest string) bool { return x.Has(manifest) })
	})
}

// TestFiles pairs each file with its Place.
func TestFiles(files []string, place func(file string) string) (tests []TestFile) {
	for _, file := range files {
		tests = append(tests, TestFile{Path: file, Place: place(file)})
	}
	return tests
}

func markerOf(stack Name, dir string) string {
	return fmt.Sprintf("%s/%s-%.8x", FailedInstalls, stack, sha256.Sum256([]byte(dir)))
}

// AddStated is the planner that follows those of the stacks. It adds the commands of
// the workflows, Makefiles and test scripts, and puts all the suites in order.
func AddStated(r *Repo) {
	dirs := []string{"."}
	for _, p := range r.Plan.Projects {
		if len(dirs) < maxProjects && !slices.Contains(dirs, p.Dir) {
			dirs = append(dirs, p.Dir)
		}
	}
	r.Load(r.Small(maxPrefetchBytes, InEach(dirs, slices.Concat(makefileNames, testScripts)...)...)...)
	stated := slices.Clone(r.WorkflowSuites())
	for _, dir := range dirs {
		stated = append(stated, r.Recipes(dir)...)
	}
	for _, s := range stated {
		repeated := slices.ContainsFunc(r.Plan.Suites, func(o Suite) bool {
			return o.Origin != Fallback && o.Dir == s.Dir && o.Command == s.Command
		})
		if !repeated && s.Variant != Delegated && !r.IsEmbedded(s.Stack, s.Target) {
			r.Plan.Suites = append(r.Plan.Suites, s)
		}
	}
	testsTop := slices.ContainsFunc(r.Plan.Suites, func(s Suite) bool { return s.Dir == "." })
	if suite, found := r.MakeSuite(); found && (len(r.Plan.Suites) == 0 || !testsTop && r.makeOnlyRuns()) {
		r.AddSuite("", suite)
	}
	slices.SortStableFunc(r.Plan.Suites, func(a, b Suite) int { return cmp.Compare(a.Origin, b.Origin) })
	projectAt := r.Plan.ProjectFinder()
	for i := range r.Plan.Suites {
		s := &r.Plan.Suites[i]
		if p := projectAt(s.Stack, s.Target); p >= 0 {
			s.Env, s.Path = r.Plan.Projects[p].Env, r.Plan.Projects[p].Path
		}
		r.borrowSetup(s)
	}
	r.markOptional(projectAt)
	r.listUnplanned()
}

// Delegated is the Variant of a call whose suites its stack's planner adds itself.
const Delegated = "(delegated)"

// borrowSetup gives a suite the preparing steps and variables of the workflow job that tests its project.
func (r *Repo) borrowSetup(s *Suite) {
	for _, step := range r.WorkflowSuites() {
		alike := step.Stack == s.Stack || step.Stack == "" || s.Stack == ""
		if s.From != step.From && s.Defaults == nil && alike && slices.Contains(Ancestors(s.Target), step.Target) {
			s.Prepare, s.Defaults = step.Prepare, step.Defaults
			return
		}
	}
}

// markOptional gives each project the Marker of the install that covers it.
func (r *Repo) markOptional(projectAt func(Name, string) int) {
	for i := range r.Plan.Projects {
		p := &r.Plan.Projects[i]
		if !r.optional[project{p.Stack, p.Dir}] {
			continue
		}
		p.Marker = markerOf(p.Stack, p.Dir)
		for _, member := range p.Members {
			if m := projectAt(p.Stack, member); m >= 0 {
				r.Plan.Projects[m].Marker = p.Marker
			}
		}
	}
}

// listUnplanned lists the projects that were passed over for a folder's name, such as build or templates.
func (r *Repo) listUnplanned() {
	planned := map[string]bool{}
	for _, p := range r.Plan.Projects {
		planned[p.Dir] = true
	}
	var dirs []string
	for _, planner := range r.planners {
		for _, manifest := range planner.Manifests {
			dirs = append(dirs, r.holding(manifest)...)
		}
	}
	for _, dir := range OutermostFirst(dirs) {
		if IsForeign(dir) && !notOwnDir().MatchString(dir) && !planned[dir] {
			r.LeaveOut(dir, "no workspace names it, and its folder's name is that of generated files or a template")
		}
	}
}
