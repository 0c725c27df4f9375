package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/text"
)

// testResult is the JSON of `sandbox test`.
type testResult struct {
	Status box.TestStatus     `json:"status"`
	Suites []suiteResult      `json:"suites"`
	Hints  []string           `json:"hints"`
	Notes  []string           `json:"notes"`
	Report *box.InstallReport `json:"report,omitempty"`
	Error  string             `json:"error,omitempty"`

	Counts  box.Counts    `json:"counts"`
	LeftOut []box.LeftOut `json:"leftOut"`
	Source  string        `json:"source"`
	Commit  string        `json:"commit"`
	Hit     bool          `json:"hit"`
}

type suiteResult struct {
	box.Suite
	Status     box.TestStatus `json:"status"`
	ExitCode   int            `json:"exitCode"`
	DurationMs int64          `json:"durationMs"`
	Output     string         `json:"output"`
	TimedOut   bool           `json:"timedOut,omitempty"`
	Aborted    bool           `json:"aborted,omitempty"`

	Runners    []string    `json:"runners"`
	Counts     box.Counts  `json:"counts"`
	FailedStep string      `json:"failedStep,omitempty"`
	Tests      [0]testCase `json:"tests"` // printTestResult fills it
}

func newTestResult(ctx context.Context, r box.TestResult, notes []string, err error) testResult {
	result := testResult{
		Status: r.Status, Suites: []suiteResult{}, Hints: list(r.Hints), Notes: list(notes), Report: r.Report,
		Counts: r.Counts, LeftOut: list(r.LeftOut), Source: r.Source, Commit: r.Commit, Hit: r.Hit,
	}
	for _, s := range r.Suites {
		result.Suites = append(result.Suites, suiteResult{
			Suite: s.Suite, Status: s.Status, ExitCode: suiteCode(ctx, s),
			DurationMs: s.Duration.Milliseconds(), Output: s.Output,
			TimedOut: s.KilledBy == dockerexec.Timeout, Aborted: s.KilledBy == dockerexec.Abort,
			Runners: list(s.Runners), Counts: s.Counts, FailedStep: s.FailedStep,
		})
	}
	if err != nil {
		result.Error = text.Mask(err.Error())
	}
	if hint := box.Hint(err); hint != "" {
		result.Hints = append(result.Hints, hint)
	}
	return result
}

type testCase struct {
	Name       string         `json:"name"`
	Status     box.TestStatus `json:"status"`
	DurationMs int64          `json:"durationMs"`
	Message    string         `json:"message,omitempty"`
	File       string         `json:"file,omitempty"`
	Line       int            `json:"line,omitempty"`
}

// printTestResult puts each suite's tests into its empty list one at a time, since there may be very many.
func printTestResult(result testResult, suites []box.SuiteResult) error {
	const opening = `"tests":[` // within a string, the quotes would be escaped
	terminal := isTerminal(os.Stdout)
	rest, err := encodeJSON(result, terminal)
	out := bufio.NewWriter(os.Stdout) // it keeps its first error for Flush
	for _, s := range suites {
		var before []byte
		before, rest, _ = bytes.Cut(rest, []byte(opening))
		fmt.Fprintf(out, "%s%s", before, opening)
		separator := ""
		for _, t := range s.Tests {
			row := testCase{t.Name, t.Status, t.Duration.Milliseconds(), t.Message, t.File, t.Line}
			one, failure := encodeJSON(row, terminal)
			fmt.Fprintf(out, "%s%s", separator, bytes.TrimSpace(one))
			separator, err = ",", cmp.Or(err, failure)
		}
	}
	fmt.Fprintf(out, "%s", rest)
	if err = cmp.Or(err, out.Flush()); err != nil {
		return fmt.Errorf("printing the result: %w", err)
	}
	return nil
}
