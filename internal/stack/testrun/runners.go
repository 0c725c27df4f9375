package testrun

import (
	"io"
	"slices"

	"github.com/sandbox/sandbox/internal/stack"
)

// A runner is a test runner whose own results we read: from records that its hook
// writes (see readRecords), from its printout, or from its own reports.
type runner struct {
	name     string
	stack    stack.Name // empty if it may be any stack's
	printout func(*ledger) printout
	// report reads a file that collect.sh sends under the runner's name. An error means that it is malformed.
	report func(*ledger, report) error
}

// runners is the one list of them. TAP comes last, since it counts only if no other reported.
var runners = []runner{
	{name: "pytest", stack: stack.Python},
	{name: "unittest", stack: stack.Python}, // Django's runner too
	{name: "jest", stack: stack.Node},
	{name: "vitest", stack: stack.Node},
	{name: "mocha", stack: stack.Node},
	{name: "ava", stack: stack.Node},
	{name: "node:test", stack: stack.Node},
	{"go", stack.Go, func(l *ledger) printout { return &goBuilds{ledger: l} }, readGoModules},
	{"cargo", stack.Rust, func(l *ledger) printout { return &cargoBuilds{ledger: l} }, readCargo},
	{"maven", stack.Java, func(l *ledger) printout { return surefireCrashes{l} }, readJUnit},
	{"gradle", stack.Java, nil, readJUnit},
	{"bun", stack.Node, func(l *ledger) printout { return &bunOutput{ledger: l} }, nil},
	{"ctest", stack.C, func(l *ledger) printout { return &ctestOutput{ledger: l} }, nil},
	{"meson", stack.C, func(l *ledger) printout { return &mesonOutput{ledger: l} }, nil},
	{"googletest", stack.C, nil, readJUnit},
	{"automake", stack.C, nil, readAutomake},
	{"tap", "", func(l *ledger) printout { return &tapOutput{ledger: l} }, nil},
}

// runnerNamed is the zero runner for a name that is not in the list.
func runnerNamed(name string) runner {
	if i := slices.IndexFunc(runners, func(r runner) bool { return r.name == name }); i >= 0 {
		return runners[i]
	}
	return runner{}
}

// Stack is the one whose tests the place's runner runs, or empty if it may be any.
func (p Place) Stack() stack.Name { return runnerNamed(p.Runner).stack }

// A printout follows a runner's results in one of a suite's streams. If it has a
// method end, that is called once the reports have been read.
type printout interface {
	// read takes each line, without colour codes or trailing space.
	read(line string)
}

// A report is one file that collect.sh sent.
type report struct {
	io.Reader
	format         string
	folder, source string // relative to the repository, where the format needs them
}
