package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/builtin"
	"github.com/sandbox/sandbox/internal/stack/testrun/compare"
	"github.com/sandbox/sandbox/internal/text/capture"
)

// A side is the base or the change of a Review. Its box stays as it was made, and each run takes
// a fork of that: what one run leaves behind could make the next pass, or fail.
type side struct {
	title   string
	box     *Box // nil if the repository could not be set up, as failure says
	failure error

	files       *stack.Index
	isUsers     bool // one of its test commands is the user's own
	definitions stack.Definitions
	install     *compare.Install // nil if its packages could not be listed
}

// A stop and a fork both lose /tmp, where a set-up may have left something for the tests.
const (
	saveTemporary    = `cd /tmp && ls -A | sed 's,^,./,' | tar -cf ~/.ca-sandbox/tmp.tar -T - 2>/dev/null || :`
	restoreTemporary = `tar -xpf ~/.ca-sandbox/tmp.tar -C /tmp 2>/dev/null; rm -f ~/.ca-sandbox/tmp.tar`
)

// withSide hands use a side for as long as that takes. A failure that is the repository's own is no error.
func (c *Client) withSide(
	ctx context.Context, title, command string, o CreateOptions, needs time.Duration, use func(*side) error,
) error {
	s, used := &side{title: title}, false
	if phase := o.Progress.Phase; phase != nil {
		o.Progress.Phase = func(name string) { phase(name + " (" + title + ")") }
	}
	err := c.Try(ctx, o, needs, func(b *Box) error {
		s.box = b
		if err := s.describe(ctx, command); err != nil {
			return err
		}
		if err := b.runScript(ctx, "keeping /tmp", io.Discard, saveTemporary); err != nil {
			return err
		}
		// Nothing that its build left running may take the machine from the other side.
		if err := b.Stop(ctx); err != nil {
			return err
		}
		used = true
		return use(s)
	})
	if used || ctx.Err() != nil || !errors.Is(err, sandbox.ErrSetUp) || errors.Is(err, ErrIncomplete) {
		return err
	}
	tell(o.Progress).Fail()
	return use(&side{title: title, failure: err})
}

// describe looks at the box before any test has run in it.
func (s *side) describe(ctx context.Context, command string) error {
	b := s.box
	survey, err := b.survey(ctx, b.made.given(command), true)
	if err != nil {
		return err
	}
	s.files = stack.NewIndex(survey.Tree)
	s.isUsers = slices.ContainsFunc(survey.Plan.Suites, func(suite stack.Suite) bool { return suite.Own })
	if s.definitions, err = builtin.Define(ctx, survey.Tree, survey.Plan); err != nil {
		return err
	}
	listed := &capture.Buffer{Limit: 16 << 20}
	for _, name := range survey.Plan.Packages {
		fmt.Fprintf(listed, "apt\t%s\tany\n", name)
	}
	err = b.runScriptOn(ctx, "listing the packages", strings.NewReader(builtin.Inventory(survey.Plan)), listed, "exec sh")
	var report sandbox.Report
	if reporter, ok := b.provider.(sandbox.Reporter); ok && err == nil {
		report, err = reporter.Report(ctx, b.ID)
	}
	if inventory, cut := listed.Text(); err == nil && !cut {
		s.install = &compare.Install{Inventory: inventory, Report: report}
	} else if ctx.Err() == nil {
		b.client.warn(fmt.Sprintf("the packages of %s are not known: %v", s.title, cmp.Or(err, errors.New("too many"))))
	}
	return context.Cause(ctx)
}

// test runs the tests once. With spare they run in a fork.
func (s *side) test(ctx context.Context, o TestOptions, spare bool) (result TestResult, err error) {
	b := s.box
	if spare {
		if b, err = s.box.Fork(ctx, ForkOptions{}); err != nil {
			return TestResult{Status: Errored}, err
		}
		defer func() { err = errors.Join(err, b.Destroy(ctx)) }()
		b.Notes, b.made = s.box.Notes, s.box.made
	}
	if err := b.runScript(ctx, "restoring /tmp", io.Discard, restoreTemporary); err != nil {
		return TestResult{Status: Errored}, err
	}
	o.Untouched, o.keepGoing = true, true
	if result, err = b.Test(ctx, o); err == nil && !spare {
		err = b.Stop(ctx)
	}
	return result, cmp.Or(err, context.Cause(ctx))
}

func (s *side) runOf(result TestResult) compare.Run {
	run := compare.Run{
		Suites: result.Suites, LeftOut: result.LeftOut, Files: s.files, Failure: result.Error,
		StopsEarly: s.definitions.StopEarly(),
	}
	if result.Status == Failed && len(result.Suites) == 0 { // Strict let no test run
		run.Failure = result.Hints[0]
	}
	return run
}
