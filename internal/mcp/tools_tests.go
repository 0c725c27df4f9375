package mcp

import (
	"context"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/box"
)

type testInput struct {
	Args []string `json:"args,omitempty" jsonschema:"added to each test command, as to pick one test"`
	commandInput
}

type suite struct {
	Dir      string `json:"dir"`
	Command  string `json:"command"`
	Status   string `json:"status"`
	ExitCode int    `json:"exitCode"`
}

func (s *server) test(ctx context.Context, req *sdk.CallToolRequest, in testInput) (work, error) {
	b, err := s.find(in.inBox)
	if err != nil {
		return work{}, err
	}
	j := &job{what: "test", box: b.Box, phase: "Finding the tests"}
	err = s.jobs.start(j, true, func(ctx context.Context) (work, error) {
		cmd := in.command()
		result, err := b.Test(ctx, box.TestOptions{
			Args: in.Args, Env: cmd.Env, Timeout: cmd.Timeout, Stdout: &plainWriter{w: j.stdout}, Stderr: &plainWriter{w: j.stderr},
			Starting: func(s box.Suite) { j.setPhase("Running " + s.Command) },
		})
		return testWork(ctx, result), err
	})
	if err != nil {
		return work{}, err
	}
	return j.reply(ctx, req, in.patience(replyTime), in.budget())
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
		if row := (suite{s.Dir, s.Command, string(s.Status), s.ExitCode}); s.Status == box.Passed {
			passed = append(passed, row)
		} else {
			others = append(others, row)
		}
	}
	w := workOf(ctx, all)
	w.Status, w.Suites, w.Hints = string(tests.Status), append(others, passed...), tests.Hints
	return w
}
