package testrun

import "time"

// Runner names a test runner whose own results we read.
type Runner string

// The runners.
const (
	Pytest   Runner = "pytest"
	Unittest Runner = "unittest" // Django's runner too
	Jest     Runner = "jest"
	Vitest   Runner = "vitest"
	Mocha    Runner = "mocha"
	AVA      Runner = "ava"
	NodeTest Runner = "node:test"
	Bun      Runner = "bun"
	TAP      Runner = "tap"
	Go       Runner = "go"
	Cargo    Runner = "cargo"
	Maven    Runner = "maven"
	Gradle   Runner = "gradle"
	CTest    Runner = "ctest"
	Meson    Runner = "meson"
	Automake Runner = "automake"
)

// A Place is where a runner reported a test from, or an error in collecting or building one.
type Place struct {
	Runner Runner
	// Path is relative to the repository: the test file for Python and JavaScript, and the folder of
	// the Go package, the crate, or the Maven or Gradle module. Else it is where the runner ran.
	Path string
}

// Status is how a test or a suite ended.
type Status string

// The statuses. Skipped is for a test alone, and NoTests for a suite alone.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
	NoTests Status = "no-tests"
)

// Counts are numbers of tests.
type Counts struct{ Passed, Failed, Skipped int }

// A Test is one test, as its runner reported it.
type Test struct {
	Name     string
	Status   Status
	File     string // relative to the repository
	Line     int
	Duration time.Duration
	Message  string
}

// An Account is what the runners of one suite reported.
type Account struct {
	Status  Status
	Runners []Runner
	Counts  Counts
	// Tests may be fewer than Counts, past a limit or if a runner gave no names.
	Tests []Test
	// FailedStep names what failed, other than a test.
	FailedStep string
	// Seen is whole even when the list of tests is cut.
	Seen []Place
	// Lacked is set if the output shows that the box lacked a program, a tool's module or the network.
	Lacked bool
	// Hints name each way in which the box, and not the code, may have caused a failure.
	Hints []string
}
