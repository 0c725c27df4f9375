package box

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/capture"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/testrun"
	"github.com/sandbox/sandbox/internal/text"
)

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
	return ran, hints, testrun.Account{Lacked: reader.Lacked()}, err
}
