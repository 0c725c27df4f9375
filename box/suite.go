package box

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/testrun"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/capture"
)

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
	// Skipped is for a TestCase alone. It includes a failure that was expected.
	Skipped TestStatus = "skipped"
)

// SuiteResult is how one suite ended.
type SuiteResult struct {
	Suite
	Status   TestStatus
	ExitCode int
	Duration time.Duration
	Output   string                // the last 16 KiB of both streams, without colour codes
	KilledBy dockerexec.KillReason // why we ended it, if we did

	// Runners are those whose own results were read. With none, there is only an exit code.
	Runners []string
	Counts  Counts
	// Tests are in the order reported. Counts is whole even if this list is cut.
	Tests []TestCase
	// FailedStep names what failed, if no test did.
	FailedStep string
}

// Counts are numbers of tests.
type Counts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// TestCase is one test, as its runner reported it.
type TestCase struct {
	Name     string
	Status   TestStatus // Passed, Failed or Skipped
	File     string     // relative to the repository; empty if the runner does not say
	Line     int        // of the failure, or else of the test; zero if the runner does not say
	Duration time.Duration
	Message  string // why it failed or was skipped
}

// runSuite runs one suite once, and returns its result, its hints and its account.
func (b *Box) runSuite(
	ctx context.Context, suite stack.Suite, o TestOptions, timeout time.Duration,
) (SuiteResult, []string, testrun.Account, error) {
	const keptOutput = 16 << 10
	ran := SuiteResult{Suite: suiteOf(suite), Status: Errored}
	if ran.Command = testrun.Command(suite, o.Args); o.Starting != nil {
		o.Starting(ran.Suite)
	}
	site, err := b.installHooks(ctx)
	if err != nil && ctx.Err() != nil {
		ran.KilledBy, ran.ExitCode = dockerexec.Abort, dockerexec.Abort.ExitCode()
		return ran, nil, testrun.Account{}, nil
	} else if err != nil {
		return ran, nil, testrun.Account{}, err
	}
	reader := testrun.NewReader(site, suite.Dir, ran.Command)
	tail, log := &capture.Buffer{Limit: keptOutput, Tail: true}, &oneAtATime{w: cmp.Or(o.Log, io.Discard)}
	fmt.Fprintf(log, "$ %s (in %s)\n", ran.Command, suite.Dir)
	r, err := b.Exec(ctx, Command{
		Argv: testrun.Argv(suite, o.Args, site), Env: o.Env, Dir: suite.Dir, Timeout: timeout,
		StopOnCancel: !b.killsOneCommand(),
		Stdout:       io.MultiWriter(cmp.Or(o.Stdout, io.Discard), tail, log, reader.Stream()),
		Stderr:       io.MultiWriter(cmp.Or(o.Stderr, io.Discard), tail, log, reader.Stream()),
	})
	if err == nil && (r.KilledBy == "" || r.KilledBy == dockerexec.Timeout && b.killsOneCommand()) {
		if err = b.collect(ctx, site, reader); err != nil && ctx.Err() != nil {
			r.KilledBy, r.ExitCode, err = dockerexec.Abort, dockerexec.Abort.ExitCode(), nil
		}
	}
	account := reader.Account(r.ExitCode)
	output, _ := tail.Text()
	ran.ExitCode, ran.Duration, ran.KilledBy, ran.Output = r.ExitCode, r.Duration, r.KilledBy, text.Plain(output)
	ran.take(account)
	account.Tests = nil // the result has them
	var hints []string
	switch {
	case r.KilledBy == dockerexec.Timeout:
		ran.Status, ran.FailedStep = Errored, ""
		hints = append(account.Hints, "the tests did not end in time: pass a longer --timeout")
	case r.KilledBy != "" || err != nil:
		ran.Status, ran.FailedStep = Errored, ""
	case r.DiskExceeded:
		ran.Status, ran.FailedStep = Errored, ""
		hints = []string{"the disk limit ended the tests: pass a higher --disk"}
	case r.OOMKilled:
		ran.Status, hints = Failed, []string{testrun.MemoryHint}
	case ran.Status == Failed:
		hints = account.Hints
	}
	if ran.Status == Failed && len(r.DeniedHosts) > 0 {
		hints = append(hints, "the allowlist denied "+text.Some(r.DeniedHosts)+": add --allow for what the tests need")
	}
	return ran, hints, account, cmp.Or(err, log.err)
}

func (b *Box) killsOneCommand() bool {
	_, runsJobs := b.provider.(sandbox.JobRunner)
	return runsJobs
}

func (s *SuiteResult) take(a testrun.Account) {
	s.Status, s.Counts, s.FailedStep = TestStatus(a.Status), Counts(a.Counts), a.FailedStep
	s.Runners = convert(a.Runners, func(r testrun.Runner) string { return string(r) })
	s.Tests = convert(a.Tests, func(t testrun.Test) TestCase {
		return TestCase{t.Name, TestStatus(t.Status), t.File, t.Line, t.Duration, t.Message}
	})
}

func (b *Box) installHooks(ctx context.Context) (testrun.Site, error) {
	printed := &capture.Buffer{Limit: 3 * maxPath}
	script := strings.NewReader(testrun.InstallScript())
	if err := b.choreOn(ctx, "preparing for the test reports", script, printed, "exec sh"); err != nil {
		return testrun.Site{}, err
	}
	site, _ := printed.Text()
	return testrun.ParseSite(site)
}

func (b *Box) collect(ctx context.Context, site testrun.Site, reader *testrun.Reader) error {
	return archive.Pipe(func(w io.Writer) error {
		return b.chore(ctx, "reading the test reports", w, testrun.CollectScript, site.Reports)
	}, func(r io.Reader) error {
		reader.Collect(r)
		return nil
	})
}

// oneAtATime lets two streams share a writer. A failure to write does not end the tests.
type oneAtATime struct {
	mu  sync.Mutex
	w   io.Writer
	err error
}

func (o *oneAtATime) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err == nil {
		if _, err := o.w.Write(p); err != nil {
			o.err = fmt.Errorf("writing the log: %w", err)
		}
	}
	return len(p), nil
}
