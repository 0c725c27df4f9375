package testrun

import (
	"fmt"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// Status is how a test, a suite or a whole run ended.
type Status string

// The statuses. Package box explains them.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
	NoTests Status = "no-tests"
	Errored Status = "error"
)

// Counts are numbers of tests.
type Counts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// Plus returns the sums.
func (c Counts) Plus(more Counts) Counts {
	return Counts{c.Passed + more.Passed, c.Failed + more.Failed, c.Skipped + more.Skipped}
}

// With returns the counts with one more test.
func (c Counts) With(status Status) Counts {
	*c.of(status)++
	return c
}

// Tally words the counts.
func (c Counts) Tally() string {
	return fmt.Sprintf("%d passed, %d failed, %d skipped", c.Passed, c.Failed, c.Skipped)
}

// of returns the count of the tests with a status.
func (c *Counts) of(status Status) *int {
	switch status {
	case Passed:
		return &c.Passed
	case Failed:
		return &c.Failed
	}
	return &c.Skipped
}

// A Test is one test, as its runner reported it.
type Test struct {
	Name       string `json:"name"`
	Status     Status `json:"status"` // Passed, Failed or Skipped
	DurationMs int64  `json:"durationMs"`
	Message    string `json:"message,omitempty"` // why it failed or was skipped
	File       string `json:"file,omitempty"`    // relative to the repository; empty if the runner does not say
	Line       int    `json:"line,omitempty"`    // of the failure, or else of the test; zero likewise
	// Place is its Place's Path, as far as that is the same whether it passes or fails.
	Place string `json:"-"`
	// Alias is what its runner may print instead: its own title, or the first line of its description.
	Alias string `json:"-"`
}

// Result is how one suite ended.
type Result struct {
	sandbox.Suite
	Status     Status        `json:"status"`
	ExitCode   int           `json:"exitCode"`
	Duration   time.Duration `json:"-"`
	DurationMs int64         `json:"durationMs"`
	Output     string        `json:"output"` // the last 16 KiB of both streams, without colour codes

	KilledBy dockerexec.KillReason `json:"-"` // why we ended it, if we did
	TimedOut bool                  `json:"timedOut,omitempty"`
	Aborted  bool                  `json:"aborted,omitempty"`

	// Runners are those whose own results were read. With none, there is only an exit code.
	Runners []string `json:"runners"`
	Counts  Counts   `json:"counts"`
	// FailedStep names what failed, other than a test.
	FailedStep string `json:"failedStep,omitempty"`
	// Tests are in the order reported. They may be fewer than Counts, past a limit or if a runner gave no names.
	Tests []Test `json:"tests"`
	// Halted are where tests did not get their turn, and Cut is set if that may be so anywhere.
	Halted []Halt `json:"-"`
	Cut    bool   `json:"-"`
}

// A Halt is a file or a package that did not load or build, or whose program crashed.
type Halt struct{ Place, Why string }

// An Account is a Result, and what else the run of a suite has shown.
type Account struct {
	Result
	// Seen is whole even when the list of tests is cut.
	Seen []Place
	// Lacked is set if the output shows that the box lacked a program, a tool's module or the network.
	Lacked bool
	// Hints name each way in which the box, and not the code, may have caused a failure.
	Hints []string
}

// A Place is where a runner reported a test from, or an error in collecting or building one.
type Place struct {
	Runner string
	// Path is relative to the repository: the test file for Python and JavaScript, and the folder of
	// the Go package, the crate, or the Maven or Gradle module. Else it is where the runner ran.
	Path string
}
