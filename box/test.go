package box

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/testrun"
	"github.com/sandbox/sandbox/internal/text"
)

// TestOptions say how a repository's tests are run.
type TestOptions struct {
	// Command is shell text to run at the repository's top, in place of the commands that are found or set.
	Command string
	Args    []string      // added to each test command
	Env     []string      // NAME=value; a value may be a secret
	Timeout time.Duration // for all the suites together; zero is 30 minutes
	// Only narrows the run, as far as each runner can be told. A TestCase is one of an
	// earlier result, or has only a Name: a test's as a result gives it, or a file's.
	Only []TestCase

	// Strict fails, and runs no test, if the install was denied a host, read a bait
	// credential or was not guarded.
	Strict bool
	// Untouched says that nothing has been done in the box since Create, which saves looking for changes.
	Untouched bool
	// Report asks for the install's report in the result.
	Report bool
	// Stdout and Stderr, if set, receive the output as it comes.
	Stdout, Stderr io.Writer
	// Starting, if set, is called before each suite runs.
	Starting func(Suite)
	// Log, if set, receives each suite's command and all of its output, one write at a time.
	Log io.Writer
	// OutFiles are files, folders or globs, relative to the repository. They are copied to the
	// same paths below the host's OutDir when the tests have ended, by the rules of Get.
	OutFiles []string
	OutDir   string

	// For a Review: only, if set, names the suites to run, and keepGoing has them go on after a failure.
	only      []Suite
	keepGoing bool
	// For a Grade: focus narrows the suites, and except are those that have run.
	focus  *stack.Focus
	except []SuiteResult
}

func (o TestOptions) check() error {
	asCommand := Command{Argv: append([]string{o.Command}, o.Args...), Env: o.Env, Timeout: o.Timeout}
	return cmp.Or(asCommand.check(), o.CheckOut())
}

// The verdicts. Passed means that tests ran, and that all of them passed.
const (
	Passed  = testrun.Passed
	Failed  = testrun.Failed
	NoTests = testrun.NoTests
	// Errored means that the tests did not run to their end.
	Errored = testrun.Errored
	// Skipped is for a TestCase alone. It includes a failure that was expected.
	Skipped = testrun.Skipped
)

// TestResult is how a repository's tests ended.
type TestResult struct {
	Status TestStatus    `json:"status"`
	Suites []SuiteResult `json:"suites"`
	// Hints name what the box may have had to do with a failure, and the next step.
	Hints []string `json:"hints"`
	Notes []string `json:"notes"` // the Box's
	// Report is the install's, as it stood before the tests, if the options ask for it
	// and the provider keeps one.
	Report *InstallReport `json:"report,omitempty"`
	// Error is for a program that prints the result. Test returns its error instead.
	Error  string `json:"error,omitempty"`
	Counts Counts `json:"counts"` // of all the suites
	// LeftOut are the tests that exist and were not run. Those that we left out come first.
	LeftOut []LeftOut `json:"leftOut"`
	// Source and Commit are what the box was made from, as far as the provider knows.
	Source string `json:"source"`
	Commit string `json:"commit"`
	AsOf   string `json:"asOf,omitempty"` // as in a Plan
	// Hit is set if the Create that returned this Box found the dependencies in the cache.
	Hit bool `json:"hit"`
	// Change is set by a Review.
	Change *Change `json:"change,omitempty"`
}

// Test finds the test commands in the box's files as they are now, and runs
// each once. A failure, a cancel and a timeout are results; with an error, the
// result holds the suites that ran before it.
func (b *Box) Test(ctx context.Context, o TestOptions) (TestResult, error) {
	result := TestResult{Status: Errored, Notes: b.Notes}
	if err := o.check(); err != nil {
		return result, err
	}
	from, err := b.origin(ctx)
	if err != nil {
		return result, err
	}
	result.Source, result.Commit, result.AsOf, result.Hit = text.Mask(from.source), from.commit, from.asOf, from.hit
	given := from.given(o.Command)
	if given.Focus = o.focus; len(o.Only) > 0 {
		given.Focus = &stack.Focus{Exact: true}
		for _, t := range o.Only {
			given.Focus.Names = text.AppendNew(given.Focus.Names, t.Name)
			given.Focus.Files = text.AppendNew(given.Focus.Files, t.Place)
		}
	}
	if err = b.runSuites(ctx, o, given, &result); err != nil {
		result.Status = Errored
	}
	if ctx.Err() != nil {
		return result, err
	}
	if len(result.Suites) > 0 {
		err = errors.Join(err, b.bringOut(ctx, o, &result))
	}
	return result, err
}

func (b *Box) runSuites(ctx context.Context, o TestOptions, given stack.Given, result *TestResult) error {
	deadline := time.Now().Add(cmp.Or(o.Timeout, sandbox.DefaultExecTimeout))
	var reading sync.WaitGroup
	var reportErr error
	reading.Go(func() { result.Report, reportErr = b.reportFor(ctx, o) })
	survey, err := b.survey(ctx, given, o.Untouched)
	if reading.Wait(); reportErr != nil {
		return reportErr
	}
	if o.Strict {
		if result.Hints = result.Report.strictFaults(); len(result.Hints) > 0 {
			result.Status = Failed
			return nil
		}
	}
	run := testRun{
		box: b, options: o, given: given, deadline: deadline, result: result, prepared: map[stack.Preparation]bool{},
	}
	if err == nil {
		run.relocate, err = b.relocation(ctx)
	}
	if err == nil && !o.Untouched {
		survey, err = run.catchUp(ctx, survey)
	}
	if err != nil {
		return err
	}
	if err = run.run(ctx, survey.Plan, survey.Tree); len(o.Only) > 0 {
		result.explainNarrowing(survey.Plan.Focused)
	}
	if err == nil && result.Status == Failed && survey.Plan.Dated && given.IsPast() {
		result.Hints = append(result.Hints,
			"what nothing pins is as of "+given.Day()+": `--as-of today` takes the newest versions")
	}
	return err
}

// explainNarrowing completes the result of a run with Only.
func (r *TestResult) explainNarrowing(narrowed bool) {
	if !narrowed {
		r.Hints = append(r.Hints, "the test commands could not be narrowed to those tests, so all were run")
		return
	}
	r.LeftOut = slices.DeleteFunc(r.LeftOut, func(l LeftOut) bool { return !l.Ours })
	if r.Counts.Passed+r.Counts.Failed == 0 {
		r.Hints = append(r.Hints, "no such test ran: spell its name as a whole run's result does, or name its file")
	}
}

// reportFor reads the report if o needs it. Only Strict cannot do without one.
func (b *Box) reportFor(ctx context.Context, o TestOptions) (*InstallReport, error) {
	if !o.Report && !o.Strict {
		return nil, nil
	}
	switch report, err := b.Report(ctx); {
	case err == nil:
		return &report, nil
	case o.Strict || !errors.Is(err, ErrUnsupported):
		return nil, err
	}
	return nil, nil
}
