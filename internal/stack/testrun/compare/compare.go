// Package compare sets the tests of a change against those of its base, one by one, and
// says what is worth running again. It runs nothing.
package compare

import (
	"cmp"
	"slices"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack/testrun"
)

// State is how a test fared in one run.
type State string

// The states.
const (
	Passed  = State(testrun.Passed)
	Failed  = State(testrun.Failed)
	Skipped = State(testrun.Skipped)
	Absent  = State("absent")  // that side has no such test
	Stopped = State("stopped") // a failure, as of its build, kept it from running
	NotRun  = State("not-run") // its file is there, and no command got to it
)

// Verdict is the word on a change as a whole.
type Verdict string

// The verdicts.
const (
	Intact  Verdict = "intact"  // tests ran, and only old or flaky ones failed
	Broken  Verdict = "broken"  // something fails that did not
	Unknown Verdict = "unknown" // no test ran, or a failure cannot be told from an old one
)

// A Test is one whose two sides are worth telling.
type Test struct {
	Name string `json:"name"`
	// Step is set for what is no test: the set-up, a build, a lint, a file that does not load.
	Step    bool   `json:"step,omitempty"`
	File    string `json:"file,omitempty"` // or else its package's or its suite's folder
	Line    int    `json:"line,omitempty"`
	Base    State  `json:"base"`
	Change  State  `json:"change"`
	Message string `json:"message,omitempty"` // the change's, if it has the test
	// BaseReruns and ChangeReruns are how it fared in each later run.
	BaseReruns   []State `json:"baseReruns,omitempty"`
	ChangeReruns []State `json:"changeReruns,omitempty"`
}

// Result has no list that is nil. A new test that fails is in both Added and Broken.
type Result struct {
	Verdict      Verdict `json:"verdict"`
	Broken       []Test  `json:"broken"`
	Fixed        []Test  `json:"fixed"`
	StillFailing []Test  `json:"stillFailing"`
	Flaky        []Test  `json:"flaky"`
	Added        []Test  `json:"added"`
	Removed      []Test  `json:"removed"`
	Skipped      []Test  `json:"skipped"` // they ran in the base
}

// A Side is one of the two.
type Side int

// The sides.
const (
	OfBase Side = iota
	OfChange
)

type finding int

const (
	unremarkable finding = iota
	broken
	fixed
	stillFailing
	flaky
	removed
	skipped
)

type pair struct {
	Test
	key     key
	finding finding
	// unsure is set for a failure that may be new, or hide a new one.
	unsure bool
}

// A Comparison is of each side's first run, and grows with their reruns.
type Comparison struct {
	sides [2]*side
	moves map[key]key
	pairs []*pair
	// unsure is set if an old failure may hide tests, or a rerun has got further than the first run and failed there.
	unsure bool
}

// New compares two runs.
func New(base, change Run) *Comparison {
	b, c := newSide(base), newSide(change)
	comparison := &Comparison{sides: [2]*side{b, c}, moves: b.movesTo(c), unsure: c.mayHideTests()}
	b.move(comparison.moves)
	onlyBase := slices.DeleteFunc(slices.Clone(b.order), func(k key) bool { return c.entries[k] != nil })
	for _, k := range slices.Concat(c.order, onlyBase) {
		shown := cmp.Or(c.entries[k], b.entries[k]).shown
		p := &pair{key: k, Test: Test{
			Name: shown.Name, Step: k.kind != aTest, File: cmp.Or(shown.File, k.place), Line: shown.Line,
			Base: b.stateOf(k, c), Change: c.stateOf(k, b), Message: shown.Message,
		}}
		if p.Change == Passed && p.Base == Failed {
			p.Message = ""
		}
		if p.judge(b, c); p.finding != unremarkable || p.isAdded() {
			comparison.pairs = append(comparison.pairs, p)
		}
	}
	return comparison
}

func (p *pair) isAdded() bool { return !p.Step && p.Base == Absent }

func (p *pair) judge(base, change *side) {
	was, is := cmp.Or(base.entries[p.key], &entry{}), cmp.Or(change.entries[p.key], &entry{})
	switch {
	case p.Change == Failed && p.Base == Failed:
		worse := is.Failed > was.Failed && is.Passed < was.Passed || is.cause != was.cause && p.key.kind != theSetUp
		if p.finding, p.unsure = stillFailing, is.opaque; worse {
			p.finding = broken
		}
	case p.Change == Failed && (p.Base == Stopped || p.Base == NotRun):
		p.finding, p.unsure = stillFailing, true
	case p.Change == Failed:
		p.finding = broken
	case base.Failure != "" && p.key.kind != theSetUp, change.Failure != "": // the set-up stands for all
	case p.Change == Passed && (p.Base == Failed || p.Base == Stopped && !p.Step):
		p.finding = fixed
	case p.Step:
	case p.Change == Absent:
		p.finding = removed
	case p.Base != Passed && p.Base != Failed:
	case p.Change == Stopped && p.Base == Passed:
		p.finding = broken
	case p.Change == Stopped:
		p.finding = stillFailing
	case p.Change != Passed, is.Skipped > was.Skipped && is.Passed < was.Passed:
		p.finding = skipped
	}
}

// doubts returns the suites in which a side's word on p could be luck. A step is
// doubted only where it failed, and no run that was out of time is made again.
func (c *Comparison) doubts(p *pair, on Side) []sandbox.Suite {
	state, s := [2]State{p.Base, p.Change}[on], c.sides[on]
	aboutTests := !p.Step && p.Base != Stopped && p.Change != Stopped
	if p.finding != broken && p.finding != fixed || s.entries[p.key] == nil || state != Failed && !aboutTests {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.entries[p.key].suites), func(suite sandbox.Suite) bool {
		return slices.ContainsFunc(s.Suites, func(r testrun.Result) bool { return r.Suite == suite && r.TimedOut })
	})
}

// Doubted returns the suites of a side that hold a difference which no run has yet shown to be flaky.
func (c *Comparison) Doubted(on Side) (suites []sandbox.Suite) {
	for _, p := range c.pairs {
		for _, suite := range c.doubts(p, on) {
			if !slices.Contains(suites, suite) {
				suites = append(suites, suite)
			}
		}
	}
	return suites
}

// Rerun takes a run of the suites that Doubted has just named. What both passes and fails on one side is flaky.
func (c *Comparison) Rerun(on Side, run Run) {
	first, again := c.sides[on], newSide(run)
	if on == OfBase {
		again.move(c.moves)
	}
	for _, p := range c.pairs {
		state, reruns := p.Base, &p.BaseReruns
		if on == OfChange {
			state, reruns = p.Change, &p.ChangeReruns
		}
		reported := again.entries[p.key] != nil
		var now State
		switch doubted := len(c.doubts(p, on)) > 0; {
		case doubted && !reported && p.key.kind != aHalt: // a step may not have had its turn
			now = NotRun
		case doubted, reported && state == Stopped && (p.finding == broken || p.finding == fixed):
			now = again.stateOf(p.key, first)
		default:
			continue
		}
		*reruns = append(*reruns, now)
		if now == Passed && state != Passed && state != Skipped || now == Failed && state == Passed {
			p.finding = flaky
		}
	}
	for k, e := range again.entries {
		isNew := first.entries[k] == nil && cmp.Or(c.sides[OfBase].entries[k], &entry{}).Failed == 0
		c.unsure = c.unsure || on == OfChange && k.kind == aTest && e.Failed > 0 && isNew
	}
}

// Result says how things stand.
func (c *Comparison) Result() Result {
	r := Result{Verdict: Intact, Added: []Test{}}
	lists := map[finding]*[]Test{
		broken: &r.Broken, fixed: &r.Fixed, stillFailing: &r.StillFailing, flaky: &r.Flaky,
		removed: &r.Removed, skipped: &r.Skipped,
	}
	for _, list := range lists {
		*list = []Test{}
	}
	unsure := c.unsure || !c.sides[OfChange].ranSome()
	for _, steps := range []bool{true, false} { // a step explains the tests that it stopped
		for _, p := range c.pairs {
			if list := lists[p.finding]; list != nil && p.Step == steps {
				*list = append(*list, p.Test)
			}
		}
	}
	for _, p := range c.pairs {
		if unsure = unsure || p.unsure && p.finding == stillFailing; p.isAdded() {
			r.Added = append(r.Added, p.Test)
		}
	}
	switch lostAll := !c.sides[OfChange].ranSome() && c.sides[OfBase].ranSome(); {
	case len(r.Broken) > 0, lostAll && len(r.Flaky) == 0:
		r.Verdict = Broken
	case unsure:
		r.Verdict = Unknown
	}
	return r
}
