package box

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/provider/provision/kept"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/source"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/builtin"
	"github.com/sandbox/sandbox/internal/text"
)

// catchUp makes a box that has been worked in give the verdict that a new one would,
// and returns the plan that a new one would have. It runs the repository's own build
// again if its inputs have changed. It fails if the dependencies have.
func (b *Box) catchUp(ctx context.Context, plan stack.Plan, deadline time.Time) (stack.Plan, error) {
	if _, installs := b.provider.(sandbox.Syncer); !installs {
		return plan, nil
	}
	survey, plan, err := b.survey(ctx, plan, false)
	if err != nil {
		return plan, err
	}
	switch changed, err := survey.ChangedDependencies(ctx, plan); {
	case err != nil:
		return plan, err
	case len(changed) > 0:
		return plan, sandbox.WithHint(
			fmt.Errorf("the dependencies in %s have changed since the install, and the box needs a `sandbox sync`",
				text.Line(text.Some(changed))),
			"run `sandbox sync "+b.ID+"`, and test again")
	case !survey.NeedsBuild(plan.Scripts):
		return plan, nil
	}
	if err := b.buildAgain(ctx, plan.Scripts, deadline); err != nil {
		return plan, err
	}
	if survey, plan, err = b.survey(ctx, plan, true); err == nil && len(survey.Stale) > 0 {
		err = sandbox.WithHint(
			fmt.Errorf("the build failed, and the tests would run on an earlier one's %s",
				text.Line(text.Some(survey.Stale))),
			"mend the build, or remove those files")
	}
	return plan, err
}

// survey plans again if a build or leftovers may have changed the plan.
func (b *Box) survey(ctx context.Context, plan stack.Plan, built bool) (*kept.Survey, stack.Plan, error) {
	run := func(ctx context.Context, script string, stdout io.Writer) error {
		return b.chore(ctx, "looking for changes", stdout, script)
	}
	survey, err := kept.Take(ctx, run)
	if err != nil || !built && !survey.HasLeftovers() {
		return survey, plan, err
	}
	tree, err := source.OpenBox(ctx, run)
	if err == nil {
		plan, err = builtin.Plan(ctx, survey.WithoutLeftovers(tree))
	}
	return survey, plan, err
}

// buildAgain only warns of a step that fails, as a create does.
func (b *Box) buildAgain(ctx context.Context, steps []stack.Step, deadline time.Time) error {
	for i, script := range kept.Build(steps, false, "") {
		var log text.Log
		r, err := b.Exec(ctx, Command{
			Argv: []string{"/bin/sh"}, Stdin: strings.NewReader("{\n" + script + "\n} </dev/null\n"),
			Stdout: &log, Stderr: &log, Timeout: timeLeft(deadline),
		})
		switch name := steps[i].Name; {
		case err != nil:
			return err
		case r.KilledBy == dockerexec.Timeout:
			return sandbox.WithHint(fmt.Errorf("%s did not end in time", name), "pass a longer --timeout")
		case r.KilledBy != "":
			return cmp.Or(context.Cause(ctx), fmt.Errorf("%s was cancelled", name))
		case r.ExitCode != 0:
			b.client.warn(fmt.Sprintf("%s failed in the offline box: exit %d\n%s", name, r.ExitCode, log.Tail()))
		}
	}
	return nil
}
