package mcp

import (
	"context"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/box"
)

type testInput struct {
	Command string   `json:"command,omitempty" jsonschema:"shell text that runs the tests, in place of what is found"`
	Args    []string `json:"args,omitempty" jsonschema:"added to each test command"`
	Only    []string `json:"only,omitempty" jsonschema:"just these tests, by their names in a result, or these files"`
	Failed  bool     `json:"failed,omitempty" jsonschema:"just the tests that have failed and not passed since"`
	commandInput
}

type suite struct {
	Dir      string `json:"dir"`
	Command  string `json:"command"`
	Status   string `json:"status"`
	ExitCode int    `json:"exitCode"`

	Runners []string `json:"runners,omitempty"` // whose results were read; with none there is only an exit code

	Counts     box.Counts     `json:"counts"`
	FailedStep string         `json:"failedStep,omitempty"` // what failed, other than a test
	Tests      []box.TestCase `json:"tests,omitempty"`      // the failed ones, as many as fit
}

func newSuite(s box.SuiteResult) suite {
	const mostThatFit = maxReplyBytes / 1000
	row := suite{s.Dir, s.Command, string(s.Status), s.ExitCode, s.Runners, s.Counts, s.FailedStep, nil}
	for _, t := range s.Tests {
		if t.Status == box.Failed && len(row.Tests) < mostThatFit {
			row.Tests = append(row.Tests, t)
		}
	}
	return row
}

// withTests cuts the suites, their tests and what was left out.
func (w work) withTests(room int) work {
	const overhead = 70 // of a test's keys
	w.Suites = slices.Clone(w.Suites[:min(len(w.Suites), 1+room/100)])
	left := 2 * room // a failure says more than the output around it
	for i := range w.Suites {
		s := &w.Suites[i]
		s.Dir, s.Command, s.FailedStep = shorten(s.Dir, room), shorten(s.Command, room), shorten(s.FailedStep, room)
		all := s.Tests
		for s.Tests = nil; len(s.Tests) < len(all) && left > 0; {
			t := all[len(s.Tests)]
			t.Name, t.Message = shorten(t.Name, room), shorten(t.Message, room/2)
			s.Tests, left = append(s.Tests, t), left-overhead-len(t.Name)-len(t.Message)-len(t.File)
		}
	}
	shown := min(len(w.LeftOut), room/100)
	w.LeftOut, w.MoreLeftOut, w.Source = w.LeftOut[:shown], len(w.LeftOut)-shown, shorten(w.Source, room)
	return w
}

func (s *server) test(ctx context.Context, req *sdk.CallToolRequest, in testInput) (work, error) {
	b, err := s.find(in.inBox)
	if err != nil {
		return work{}, err
	}
	only, err := b.tests.choose(in)
	if err != nil {
		return work{}, err
	}
	j := &job{what: "test", box: b.Box, isCommand: true, phase: "Finding the tests"}
	j.do = func(ctx context.Context) (work, error) {
		cmd := in.command()
		result, err := b.Test(ctx, box.TestOptions{
			Command: in.Command, Args: in.Args, Only: only, Env: cmd.Env, Timeout: cmd.Timeout,
			Stdout: &plainWriter{w: j.stdout}, Stderr: &plainWriter{w: j.stderr},
			Starting: func(s box.Suite) { j.setPhase("Running " + s.Command) },
		})
		b.tests.record(result, only == nil && in.Command == "" && in.Args == nil)
		return testWork(ctx, result), err
	}
	return s.jobs.run(ctx, req, j, in.waiting, in.budget())
}

// testWork has the exit code of `sandbox test`, and first the suites that did
// not pass, in case the list is cut.
func testWork(ctx context.Context, tests box.TestResult) work {
	var all box.Result
	if tests.Status != box.Passed {
		all.ExitCode = 1
	}
	var passed, others []suite
	for _, s := range tests.Suites {
		if all.Duration += s.Duration; s.KilledBy != "" {
			all.KilledBy, all.ExitCode = s.KilledBy, s.ExitCode
		}
		if row := newSuite(s); s.Status == box.Passed {
			passed = append(passed, row)
		} else {
			others = append(others, row)
		}
	}
	w := workOf(ctx, all)
	w.Status, w.Suites, w.Hints = string(tests.Status), append(others, passed...), tests.Hints
	w.Counts, w.Source, w.Commit, w.Hit = &tests.Counts, tests.Source, tests.Commit, tests.Hit
	w.LeftOut = tests.LeftOut
	for _, s := range others {
		for _, t := range s.Tests {
			w.Failed = append(w.Failed, t.Name)
		}
	}
	return w
}
