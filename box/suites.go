package box

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/provider/provision/kept"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/builtin"
	"github.com/sandbox/sandbox/internal/stack/testrun"
	"github.com/sandbox/sandbox/internal/stack/testrun/census"
	"github.com/sandbox/sandbox/internal/text/capture"
)

// A testRun is one pass over a plan's suites.
type testRun struct {
	box      *Box
	options  TestOptions
	given    stack.Given
	deadline time.Time
	result   *TestResult
	relocate func(string) string

	prepared map[stack.Preparation]bool
	// failedSteps are the preparing steps that failed. They matter only if the tests then fail.
	failedSteps []string
}

// run runs the suites that the census asks for, and gives the verdict on them all.
func (t *testRun) run(ctx context.Context, plan stack.Plan, tree stack.Tree) (err error) {
	defer func() {
		if len(t.prepared) > 0 {
			err = errors.Join(err, t.shield(ctx, "restore"))
		}
	}()
	markers, err := t.failedInstalls(ctx, plan)
	if err != nil {
		return err
	}
	count := census.New(&plan, tree, markers, len(t.options.Args) > 0)
	for i, suite := range plan.Suites {
		if t.options.keepGoing {
			suite.Command = builtin.KeepGoing(suite)
		}
		if !t.wants(ctx, count, suite) {
			continue
		}
		if err = t.prepare(ctx, suite); err == nil && !t.ended() {
			var account testrun.Account
			account, err = t.runSuite(ctx, suite, t.options.Args, timeLeft(t.deadline))
			if err == nil && count.Record(suite, account) {
				t.add(account)
			}
		}
		if err != nil || t.ended() {
			t.result.LeftOut = count.Abandon(plan.Suites[i+1:], "the run was ended before its turn")
			return err
		}
	}
	t.result.LeftOut = count.LeftOut(ctx)
	t.decide()
	return context.Cause(ctx)
}

func (t *testRun) wants(ctx context.Context, count *census.Census, suite stack.Suite) bool {
	if slices.ContainsFunc(t.options.except, func(s SuiteResult) bool { return s.Suite == shown(suite, nil) }) {
		return false
	}
	if t.options.only != nil {
		return slices.Contains(t.options.only, shown(suite, t.options.Args))
	}
	return count.Wants(ctx, suite)
}

// shown is a suite as its result names it.
func shown(suite stack.Suite, args []string) Suite {
	return Suite{Dir: suite.Dir, Command: testrun.Command(suite, args), From: suite.From}
}

// ended reports whether the last command was cancelled, or ran out of time.
func (t *testRun) ended() bool {
	return len(t.result.Suites) > 0 && t.result.Suites[len(t.result.Suites)-1].Status == Errored
}

// timeLeft is never zero, which as a timeout would mean the default.
func timeLeft(deadline time.Time) time.Duration { return max(time.Until(deadline), time.Millisecond) }

func (t *testRun) add(a testrun.Account) {
	r := t.result
	r.Suites, r.Hints, r.Counts = append(r.Suites, a.Result), distinct(r.Hints, a.Hints), r.Counts.Plus(a.Counts)
}

// prepare runs those of a suite's preparing steps that have not run.
func (t *testRun) prepare(ctx context.Context, suite stack.Suite) error {
	steps := slices.DeleteFunc(slices.Clone(suite.Prepare), func(step stack.Preparation) bool { return t.prepared[step] })
	if len(steps) == 0 {
		return nil
	}
	err := t.shield(ctx, "save")
	if err != nil {
		return err
	}
	for _, step := range steps {
		if t.prepared[step] = true; err == nil && !t.ended() {
			err = t.runStep(ctx, suite, step)
		}
	}
	return errors.Join(err, t.shield(ctx, "compare"))
}

// runStep runs a step in its suite's environment. Only the project's own build, or a test,
// decides the verdict by failing: the other steps were written for another machine.
func (t *testRun) runStep(ctx context.Context, suite stack.Suite, step stack.Preparation) error {
	const patience = 10 * time.Minute
	timeout := timeLeft(t.deadline)
	impatient := !step.Build && timeout > patience
	if impatient {
		timeout = patience
	}
	suite.Dir, suite.Command, suite.From = step.Dir, step.Command, step.From
	ran, err := t.runSuite(ctx, suite, nil, timeout)
	switch gaveUp := impatient && ran.TimedOut; {
	case err != nil:
		return err
	case ran.Status == Errored && !gaveUp, ran.Counts != Counts{}, ran.Status == Failed && step.Build && !ran.Lacked:
		t.add(ran)
	case ran.ExitCode != 0:
		t.failedSteps = append(t.failedSteps,
			fmt.Sprintf("before the tests, `%.200s` of %s failed with exit %d", step.Command, step.From, ran.ExitCode))
	}
	return nil
}

// shield runs a stage of kept.Shield in a box that may hold the user's work.
// Once there is something to put back, it outlives a cancel.
func (t *testRun) shield(ctx context.Context, stage string) error {
	if t.options.Untouched {
		return nil
	}
	if stage != "save" {
		ctx = context.WithoutCancel(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	return t.box.runScript(ctx, "keeping the files that the workflow's steps replace", io.Discard, kept.Shield(), stage)
}

func (t *testRun) decide() {
	r := t.result
	has := func(status TestStatus) bool {
		return slices.ContainsFunc(r.Suites, func(s SuiteResult) bool { return s.Status == status })
	}
	switch {
	case has(Failed):
		r.Status, r.Hints = Failed, distinct(r.Hints, t.failedSteps)
	case slices.ContainsFunc(r.LeftOut, func(l LeftOut) bool { return l.Ours }):
		r.Status = Errored
		r.Hints = append(r.Hints,
			"some tests could not be run: test each project that was left out by itself, with `sandbox test FOLDER`")
	case has(Passed):
		r.Status = Passed
	case len(r.Suites) > 0:
		r.Status = NoTests
	default:
		const hint = "name one with --command, or as command in sandbox.toml"
		r.Status, r.Hints = NoTests, []string{"no test command was found: " + hint}
	}
}

// failedInstalls returns the markers of the projects whose installs were allowed to fail, and did.
func (t *testRun) failedInstalls(ctx context.Context, plan stack.Plan) ([]string, error) {
	if !slices.ContainsFunc(plan.Projects, func(p stack.Project) bool { return p.Marker != "" }) {
		return nil, nil
	}
	printed := &capture.Buffer{Limit: 64 << 10}
	const list = `! cd "$1" 2>/dev/null || printf "$2/%s\n" *`
	dir := stack.FailedInstalls
	err := t.box.runScript(ctx, "looking for failed installs", printed, list, t.relocate(dir), dir)
	markers, _ := printed.Text()
	return strings.Fields(markers), err
}
