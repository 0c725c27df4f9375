package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sandbox/sandbox/internal/provider"
	"github.com/sandbox/sandbox/internal/provider/provision"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack/testrun/compare"
	"github.com/sandbox/sandbox/internal/text"
)

// ReviewOptions say what a change is set against.
type ReviewOptions struct {
	// Base is a branch, a tag or a commit, which may end in steps such as ~1. If it has
	// moved on since the change left it, the commit at which they parted is the base.
	Base string
	// Reruns is how many more times each side may run a suite in which a test differs. Zero is
	// twice, or never for a command of the user's own. A negative number is never.
	Reruns int
	// TestOptions hold for each run, but for OutFiles, which are of the change's first.
	// A rerun's output goes only to the Log.
	TestOptions
	// Stage, if set, hears which side is about to run.
	Stage func(title string)
}

// The verdicts on a change.
const (
	Intact  = compare.Intact  // tests ran, and only old or flaky ones failed
	Broken  = compare.Broken  // something fails that did not
	Unknown = compare.Unknown // no test ran, or a failure cannot be told from an old one
)

const defaultReruns, maxReruns = 2, 100

// Review tests a change and its base, each in boxes of its own, and compares them test by test. The change is
// the source with o's Ref and Patch. The result is that of its first run, and has a Change unless there is an
// error. No box is left, or the error is ErrIncomplete.
func (c *Client) Review(ctx context.Context, o CreateOptions, r ReviewOptions) (result TestResult, err error) {
	result.Status, o.ForTests = Errored, true
	switch {
	case r.Base == "":
		return result, sandbox.Usagef("requires a --base")
	case o.Name != "":
		return result, sandbox.Usagef("--name is for one box, and --base makes several")
	case r.Reruns > maxReruns:
		return result, sandbox.Usagef("--reruns must be %d or fewer", maxReruns)
	}
	if err := r.check(); err != nil {
		return result, err
	}
	found, err := c.findBase(ctx, o, r.Base)
	if err != nil {
		return result, err
	}
	o.sharedDate = &found.AsOf // or a release between the two commits would be laid to the change
	ofBase := o
	ofBase.Ref, ofBase.Patch = found.Commit, nil
	runs := 2 * (2 + max(cmp.Or(r.Reruns, defaultReruns), 0)) // an install counts as one
	needs := time.Duration(runs) * cmp.Or(r.Timeout, sandbox.DefaultExecTimeout)
	// The base's image is made before anything of the change has run.
	err = c.withSide(ctx, "the base", r.Command, ofBase, needs, func(base *side) error {
		return c.withSide(ctx, "the change", r.Command, o, needs, func(change *side) (err error) {
			result, err = r.compare(ctx, base, change)
			return err
		})
	})
	if result.Change != nil {
		base := &result.Change.Base
		isShared := func(note string) bool { return slices.Contains(result.Notes, note) }
		base.Ref, base.Commit = r.Base, found.Commit
		base.Notes = slices.DeleteFunc(distinct(found.Notes, base.Notes), isShared)
	}
	return result, err
}

func (c *Client) findBase(ctx context.Context, o CreateOptions, ref string) (found sandbox.Created, err error) {
	plan, err := c.resolve(o)
	if err != nil {
		return found, err
	}
	finder, err := provider.As[provision.BaseFinder](c.providers, o.Provider, "--base")
	if err != nil {
		return found, err
	}
	plan.Clone.Base = ref
	return finder.FindBase(ctx, plan)
}

// compare runs both sides, and then again what differs, for as long as it does.
func (r ReviewOptions) compare(ctx context.Context, base, change *side) (TestResult, error) {
	reruns := cmp.Or(r.Reruns, defaultReruns)
	held := r.Reruns == 0 && (base.isUsers || change.isUsers)
	if held {
		reruns = 0
	}
	forBase := r.TestOptions
	forBase.OutFiles, forBase.OutDir = nil, ""
	before, err := r.first(ctx, base, forBase, reruns > 0)
	if err != nil {
		return TestResult{Status: Errored}, fmt.Errorf("testing the base: %w", err)
	}
	result, err := r.first(ctx, change, r.TestOptions, reruns > 0)
	if err != nil {
		return result, err
	}
	baseRun := base.runOf(before)
	comparison := compare.New(baseRun, change.runOf(result))
	var counted compare.Reruns
	quiet := forBase
	quiet.Stdout, quiet.Stderr, quiet.Report = nil, nil, false
	for range reruns {
		if err := errors.Join(
			r.rerun(ctx, comparison, compare.OfChange, change, quiet, &counted.Change),
			r.rerun(ctx, comparison, compare.OfBase, base, quiet, &counted.Base),
		); err != nil {
			return result, err
		}
	}
	result.Change = &Change{
		Result: comparison.Result(), Reruns: counted, Commands: []CommandEdit{},
		Base: compare.BaseResult{
			Status: before.Status, Counts: before.Counts, Hit: before.Hit, Notes: before.Notes,
			Error: baseRun.Failure,
		},
		Packages: compare.Installs(base.install, change.install),
	}
	if base.box != nil && change.box != nil {
		result.Change.Commands = base.definitions.Edits(change.definitions)
	}
	if held && len(slices.Concat(comparison.Doubted(compare.OfBase), comparison.Doubted(compare.OfChange))) > 0 {
		result.Hints = append(result.Hints, "your own command ran once on each side: `--reruns 2` tells a flaky test apart")
	}
	return result, nil
}

func (r ReviewOptions) announce(title string) {
	if r.Stage != nil {
		r.Stage(title)
	}
	if r.Log != nil {
		fmt.Fprintln(r.Log, "ca-sandbox:", title)
	}
}

func (r ReviewOptions) first(ctx context.Context, s *side, o TestOptions, spare bool) (TestResult, error) {
	if s.box == nil {
		hints := slices.DeleteFunc([]string{Hint(s.failure)}, func(hint string) bool { return hint == "" })
		return TestResult{Status: Errored, Error: text.Mask(s.failure.Error()), Hints: hints}, nil
	}
	r.announce("Testing " + s.title)
	return s.test(ctx, o, spare)
}

func (r ReviewOptions) rerun(
	ctx context.Context, comparison *compare.Comparison, on compare.Side, s *side, o TestOptions, count *int,
) error {
	if o.only = comparison.Doubted(on); len(o.only) == 0 || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	r.announce("Testing " + s.title + " again, where a test differs")
	result, err := s.test(ctx, o, true)
	if *count++; err == nil {
		comparison.Rerun(on, s.runOf(result))
	}
	return err
}
