package box

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/capture"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/source"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/builtin"
	"github.com/sandbox/sandbox/internal/testrun"
	"github.com/sandbox/sandbox/internal/text"
)

// TestOptions say how a repository's tests are run.
type TestOptions struct {
	Args    []string      // added to each test command
	Env     []string      // NAME=value; a value may be a secret
	Timeout time.Duration // for all the suites together; zero is 30 minutes
	// Strict fails, and runs no test, if the install was denied a host, read a bait
	// credential or was not guarded.
	Strict bool
	// Report asks for the install's report in the result.
	Report bool
	// Stdout and Stderr, if set, receive the output as it comes.
	Stdout, Stderr io.Writer
	// Starting, if set, is called before each suite runs.
	Starting func(Suite)
}

// Suite is the command that runs one project's tests.
type Suite struct {
	Dir     string `json:"dir"`     // relative to the repository
	Command string `json:"command"` // shell text
	From    string `json:"from"`    // the file that it was found from
}

func suiteOf(s stack.Suite) Suite { return Suite{Dir: s.Dir, Command: s.Command, From: s.From} }

// TestStatus is the verdict on one suite, or on all.
type TestStatus string

// The verdicts. Passed means that tests ran, and that all of them passed.
const (
	Passed  TestStatus = "passed"
	Failed  TestStatus = "failed"
	NoTests TestStatus = "no-tests"
	// Errored means that the tests did not run to their end.
	Errored TestStatus = "error"
)

// SuiteResult is how one suite ended.
type SuiteResult struct {
	Suite
	Status   TestStatus
	ExitCode int
	Duration time.Duration
	Output   string                // the last 16 KiB of both streams, without colour codes
	KilledBy dockerexec.KillReason // why we ended it, if we did
}

// TestResult is how a repository's tests ended.
type TestResult struct {
	Status TestStatus
	Suites []SuiteResult
	// Hints name what the box may have had to do with a failure, and the next step.
	Hints []string
	// Report is the install's, as it stood before the tests, if the options ask for it
	// and the provider keeps one.
	Report *InstallReport
}

// Test finds the test commands in the box's files as they are now, and runs
// each once. A failure, a cancel and a timeout are results; with an error, the
// result holds the suites that ran before it.
func (b *Box) Test(ctx context.Context, o TestOptions) (TestResult, error) {
	result := TestResult{Status: Errored}
	if err := (Command{Argv: append([]string{"test"}, o.Args...), Env: o.Env, Timeout: o.Timeout}).check(); err != nil {
		return result, err
	}
	deadline := time.Now().Add(cmp.Or(o.Timeout, sandbox.DefaultExecTimeout))
	var reading sync.WaitGroup
	var reportErr error
	reading.Go(func() { result.Report, reportErr = b.reportFor(ctx, o) })
	plan, err := b.plan(ctx)
	reading.Wait()
	if reportErr != nil {
		return result, reportErr
	}
	if o.Strict {
		if result.Hints = result.Report.strictFaults(); len(result.Hints) > 0 {
			result.Status = Failed
			return result, nil
		}
	}
	if err != nil {
		return result, err
	}
	for _, suite := range plan.Suites {
		ran, hints, err := b.runSuite(ctx, suite, o, max(time.Until(deadline), time.Millisecond))
		if err != nil {
			return result, err
		}
		result.Suites, result.Hints = append(result.Suites, ran), distinct(result.Hints, hints)
		if ran.Status == Errored {
			return result, nil
		}
	}
	result.Status = NoTests
	for _, status := range []TestStatus{Passed, Failed} {
		if slices.ContainsFunc(result.Suites, func(s SuiteResult) bool { return s.Status == status }) {
			result.Status = status
		}
	}
	if result.Status == Failed && plan.Unlocked {
		result.Hints = append(result.Hints, b.ageHint(ctx)...)
	}
	if len(plan.Suites) == 0 {
		result.Hints = []string{"no test command was found: name one with `sandbox try SOURCE -- COMMAND`, or `sandbox exec` for a box"}
	}
	return result, nil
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

// ageHint is for a repository whose dependencies have had time to move on.
func (b *Box) ageHint(ctx context.Context) []string {
	const year = 365 * 24 * time.Hour
	printed := &capture.Buffer{Limit: 32}
	err := b.chore(ctx, "reading the commit's date", printed, `[ -n "$`+stack.AsOfVariable+`" ] || `+source.DateCommand)
	date, _ := printed.Text()
	if at, undated := source.ParseDate(date); err == nil && undated == nil && time.Since(at) > year {
		return []string{"the repository has no lockfile, and its commit is from " + at.Format(time.DateOnly) + ": `--as-of commit` installs the dependencies of that day"}
	}
	return nil
}

func (b *Box) plan(ctx context.Context) (stack.Plan, error) {
	tree, err := source.OpenBox(ctx, func(ctx context.Context, script string, stdout io.Writer) error {
		return b.chore(ctx, "reading the manifests", stdout, script)
	})
	if err != nil {
		return stack.Plan{}, err
	}
	return builtin.Plan(ctx, tree)
}

func (b *Box) runSuite(ctx context.Context, suite stack.Suite, o TestOptions, timeout time.Duration) (SuiteResult, []string, error) {
	const keptOutput = 16 << 10
	ran := SuiteResult{Suite: suiteOf(suite), Status: Passed}
	if ran.Command = testrun.Command(suite, o.Args); o.Starting != nil {
		o.Starting(ran.Suite)
	}
	var reader testrun.Reader
	tail := &capture.Buffer{Limit: keptOutput, Tail: true}
	r, err := b.Exec(ctx, Command{
		Argv: testrun.Argv(suite, o.Args), Env: o.Env, Dir: suite.Dir, Timeout: timeout, StopOnCancel: b.kind != Docker && b.kind != Local,
		Stdout: io.MultiWriter(cmp.Or(o.Stdout, io.Discard), tail, reader.Stream()),
		Stderr: io.MultiWriter(cmp.Or(o.Stderr, io.Discard), tail, reader.Stream()),
	})
	output, _ := tail.Text()
	ran.ExitCode, ran.Duration, ran.KilledBy, ran.Output = r.ExitCode, r.Duration, r.KilledBy, text.Plain(output)
	var hints []string
	switch {
	case r.KilledBy == dockerexec.Timeout:
		ran.Status, hints = Errored, append(reader.Hints(), "the tests did not end in time: pass a longer --timeout")
	case r.KilledBy != "":
		ran.Status = Errored
	case r.OOMKilled:
		ran.Status, hints = Failed, []string{testrun.MemoryHint}
	case reader.FoundNoTests():
		ran.Status = NoTests
	case r.ExitCode != 0:
		ran.Status, hints = Failed, reader.Hints()
	}
	if ran.Status == Failed && len(r.DeniedHosts) > 0 {
		hints = append(hints, "the allowlist denied "+text.Some(r.DeniedHosts)+": add --allow for what the tests need")
	}
	return ran, hints, err
}
