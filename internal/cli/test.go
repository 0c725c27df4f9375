package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/names"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
)

// testOptions are the flags of `sandbox test`.
type testOptions struct {
	create         createOptions
	run            commandOptions
	asJSON, strict bool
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
		examples: []string{"sandbox test .", "sandbox test https://git.example.com/team/app.git --json", "sandbox test work -- -k parser"},
		params:   []param{{value: &o.create.Source, missing: "a repo <url>, a folder or a sandbox <id>", completes: completion{ids: true, files: true}}},
		flags: slices.Concat([]flag{
			switchFlag("json", &o.asJSON, "print one JSON object, instead of the output and a summary"),
			switchFlag("strict", &o.strict, "fail, and run no test, if the install was denied a host or read a bait credential"),
			valueFlag("timeout", "DURATION", &o.run.Timeout, parseDuration, "the deadline of all the tests together (default 30m)"),
			o.run.envFlag(),
		}, createFlags),
		trailing: &o.run.Argv,
		run:      o.test,
	}
}

func (o *testOptions) test(ctx context.Context, s *session) error {
	options := box.TestOptions{Args: o.run.Argv, Env: o.run.Env, Timeout: o.run.Timeout, Strict: o.strict, Report: true}
	if !o.asJSON {
		options.Stdout, options.Stderr = guestOut, guestErr
		options.Starting = func(suite box.Suite) { fmt.Fprintln(os.Stderr, bold.on(os.Stderr, "$ "+suiteTitle(suite))) }
	}
	result := box.TestResult{Status: box.Errored}
	var notes []string
	err := o.withBox(ctx, s, func(b *box.Box) (err error) {
		notes, options.Untouched = b.Notes, b.ContainerID != "" // only a box that we have just made knows that
		result, err = b.Test(ctx, options)
		return err
	})
	if errors.Is(err, box.ErrInvalid) {
		return err
	}
	if err != nil {
		result.Status = box.Errored
	}
	if o.asJSON {
		return cmp.Or(errors.Join(err, printJSON(newTestResult(ctx, result, notes, err))), testExit(ctx, result))
	}
	if err == nil || len(result.Suites) > 0 {
		err = errors.Join(err, printSummary(result))
	}
	return cmp.Or(err, testExit(ctx, result))
}

// withBox calls use with the box that the argument names, or else with a
// throwaway one. A folder goes before a box of the same name.
func (o *testOptions) withBox(ctx context.Context, s *session, use func(*box.Box) error) error {
	ref := o.create.Source
	_, isID := sandbox.ProviderOf(ref)
	if _, notThere := os.Stat(ref); notThere == nil || !isID && names.Check(ref) != nil {
		options, err := o.create.options(s)
		if err != nil {
			return err
		}
		return s.Try(ctx, options, cmp.Or(o.run.Timeout, sandbox.DefaultExecTimeout), use)
	}
	if o.createFlag != "" {
		return sandbox.Usagef("--%s is for a new box, and there is no folder '%s' to make one from", o.createFlag, ref)
	}
	b, err := s.Open(ctx, ref)
	if err == nil {
		err = use(b)
	}
	if errors.Is(err, box.ErrNotFound) && !isID {
		return sandbox.WithHint(fmt.Errorf("'%s' is no folder, URL or sandbox", ref), "`sandbox list` shows the sandboxes that exist")
	}
	return err
}

func testExit(ctx context.Context, r box.TestResult) error {
	if n := len(r.Suites); n > 0 && r.Suites[n-1].KilledBy != "" {
		return exit(suiteCode(ctx, r.Suites[n-1]))
	}
	if r.Status == box.Passed {
		return nil
	}
	return exit(exitFailure)
}

func suiteCode(ctx context.Context, s box.SuiteResult) int {
	return codeOf(ctx, box.Result{ExitCode: s.ExitCode, KilledBy: s.KilledBy})
}

func suiteTitle(suite box.Suite) string {
	if suite.Dir == "." {
		return text.Line(suite.Command)
	}
	return text.Line(suite.Command + " (in " + suite.Dir + ")")
}

func printSummary(r box.TestResult) error {
	inks := map[box.TestStatus]ink{box.Passed: green, box.Failed: red, box.NoTests: yellow, box.Errored: red}
	var b strings.Builder
	b.WriteString("\n")
	if r.Report != nil {
		for _, row := range reportRows(*r.Report, text.Some) {
			if row[1] != none && row[1] != notObserved {
				fmt.Fprintf(&b, "%s  %s: %s\n", dim.on(os.Stdout, "install "), strings.ToLower(row[0]), text.Line(row[1]))
			}
		}
	}
	for _, s := range r.Suites {
		detail := s.Duration.Round(100 * time.Millisecond).String()
		if s.ExitCode != 0 {
			detail += fmt.Sprint(", exit ", s.ExitCode)
		}
		fmt.Fprintf(&b, "%s  %s  %s\n", inks[s.Status].on(os.Stdout, fmt.Sprintf("%-8s", s.Status)), suiteTitle(s.Suite), dim.on(os.Stdout, detail))
	}
	if len(r.Suites) != 1 {
		fmt.Fprintf(&b, "%s  %d suites\n", inks[r.Status].on(os.Stdout, fmt.Sprintf("%-8s", r.Status)), len(r.Suites))
	}
	for _, hint := range r.Hints {
		fmt.Fprintf(&b, "hint: %s\n", text.Line(hint))
	}
	return printBytes([]byte(b.String()))
}

// testResult is the JSON of `sandbox test`.
type testResult struct {
	Status box.TestStatus     `json:"status"`
	Suites []suiteResult      `json:"suites"`
	Hints  []string           `json:"hints"`
	Notes  []string           `json:"notes"`
	Report *box.InstallReport `json:"report,omitempty"`
	Error  string             `json:"error,omitempty"`
}

type suiteResult struct {
	box.Suite
	Status     box.TestStatus `json:"status"`
	ExitCode   int            `json:"exitCode"`
	DurationMs int64          `json:"durationMs"`
	Output     string         `json:"output"`
	TimedOut   bool           `json:"timedOut,omitempty"`
	Aborted    bool           `json:"aborted,omitempty"`
}

func newTestResult(ctx context.Context, r box.TestResult, notes []string, err error) testResult {
	result := testResult{Status: r.Status, Suites: []suiteResult{}, Hints: list(r.Hints), Notes: list(notes), Report: r.Report}
	for _, s := range r.Suites {
		result.Suites = append(result.Suites, suiteResult{
			Suite: s.Suite, Status: s.Status, ExitCode: suiteCode(ctx, s), DurationMs: s.Duration.Milliseconds(), Output: s.Output,
			TimedOut: s.KilledBy == dockerexec.Timeout, Aborted: s.KilledBy == dockerexec.Abort,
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
