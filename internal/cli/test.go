package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/provider"
	"github.com/sandbox/sandbox/internal/provider/names"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
)

// testOptions are the flags of `sandbox test`.
type testOptions struct {
	create             createOptions
	run                commandOptions
	asJSON, strict     bool
	junit, log, outDir string
	outFiles           []string
	// createFlag is one of create's that was given, if any was.
	createFlag string
}

func testCommand() *command {
	o := testOptions{create: createOptions{CreateOptions: box.CreateOptions{ForTests: true}}}
	createFlags := o.create.flags()
	for i, f := range createFlags {
		createFlags[i].set = func(value string) error {
			o.createFlag = f.name
			return f.set(value)
		}
	}
	return &command{
		name: "test", synopsis: "<url|folder|id> [--json] [-- <args...>]",
		summary: "Find a repository's tests, and run them offline",
		about: "Makes a box, runs each project's test command in it, and removes it. Given a box, it\n" +
			"uses and keeps that one. Exit 0 means that tests ran, and that all of them passed.",
		examples: []string{
			"sandbox test .", "sandbox test https://git.example.com/team/app.git --json", "sandbox test work -- -k parser",
		},
		params: []param{{
			value: &o.create.Source, missing: "a repo <url>, a folder or a sandbox <id>",
			completes: completion{ids: true, files: true},
		}},
		flags: slices.Concat([]flag{
			switchFlag("json", &o.asJSON, "print one JSON object, instead of the output and a summary"),
			switchFlag("strict", &o.strict,
				"fail, and run no test, if the install was denied a host or read a bait credential"),
			valueFlag("timeout", "DURATION", &o.run.Timeout, parseDuration,
				"the deadline of all the tests together (default 30m)"),
			pathFlag("junit", "FILE", &o.junit, "write the results as JUnit XML"),
			pathFlag("log", "FILE", &o.log, "keep the whole output of the install and of the tests"),
			pathFlag("out", "DIR", &o.outDir, "copy the files that --out-file names into this folder, even after a failure"),
			listFlag("out-file", "GLOB", &o.outFiles,
				"a file or folder of the repository to bring back, such as '**/coverage.xml'; repeatable"),
			o.run.envFlag(),
		}, createFlags),
		trailing: &o.run.Argv,
		run:      o.test,
	}
}

func (o *testOptions) test(ctx context.Context, s *session) error {
	options := box.TestOptions{
		Args: o.run.Argv, Env: o.run.Env, Timeout: o.run.Timeout, Strict: o.strict, Report: true,
		OutFiles: o.outFiles, OutDir: o.outDir,
	}
	if err := options.CheckOut(); err != nil {
		return err
	}
	files, err := openTestFiles(o.junit, o.log)
	if err != nil {
		return err
	}
	if files.log != nil {
		options.Log = files.log
	}
	if !o.asJSON {
		options.Stdout, options.Stderr = guestOut, guestErr
		options.Starting = func(suite box.Suite) {
			settleGuest()
			fmt.Fprintln(os.Stderr, bold.on(os.Stderr, "$ "+suiteTitle(suite)))
		}
	}
	result := box.TestResult{Status: box.Errored}
	err = o.withBox(ctx, s, files, func(b *box.Box, isNew bool) (err error) {
		options.Untouched = isNew
		result, err = b.Test(ctx, options)
		return err
	})
	if err != nil {
		result.Status = box.Errored
	}
	if err = errors.Join(err, files.finish(result, err)); errors.Is(err, box.ErrInvalid) {
		return err
	} else if err != nil {
		result.Status, result.Error = box.Errored, text.Mask(err.Error())
	}
	code := exitFailure
	if n := len(result.Suites); n > 0 && result.Suites[n-1].KilledBy != "" {
		last := &result.Suites[n-1]
		code = codeOf(ctx, box.Result{ExitCode: last.ExitCode, KilledBy: last.KilledBy})
		last.ExitCode = code
	} else if result.Status == box.Passed {
		code = 0
	}
	if o.asJSON {
		if hint := box.Hint(err); hint != "" {
			result.Hints = append(result.Hints, hint)
		}
		err = errors.Join(err, printTestResult(result))
	} else if err == nil || len(result.Suites) > 0 {
		err = errors.Join(err, printSummary(result))
	}
	return cmp.Or(err, exit(code))
}

// withBox calls use with the box that the argument names, or else with a
// throwaway one. A folder goes before a box of the same name.
func (o *testOptions) withBox(
	ctx context.Context, s *session, files testFiles, use func(b *box.Box, isNew bool) error,
) error {
	ref := o.create.Source
	_, isID := provider.Of(ref)
	if _, notThere := os.Stat(ref); notThere == nil || !isID && names.Check(ref) != nil {
		options, err := o.create.options(s)
		if err != nil {
			return err
		}
		options.Progress = files.logging(options.Progress)
		lifetime := cmp.Or(o.run.Timeout, sandbox.DefaultExecTimeout)
		return s.Try(ctx, options, lifetime, func(b *box.Box) error { return use(b, true) })
	}
	if o.createFlag != "" {
		return sandbox.Usagef("--%s is for a new box, and there is no folder '%s' to make one from", o.createFlag, ref)
	}
	b, err := s.Open(ctx, ref)
	if err == nil {
		err = use(b, false)
	}
	if errors.Is(err, box.ErrNotFound) && !isID {
		return sandbox.WithHint(fmt.Errorf("'%s' is no folder, URL or sandbox", ref),
			"`sandbox list` shows the sandboxes that exist")
	}
	return err
}
