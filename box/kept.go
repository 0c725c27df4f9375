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
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text"
)

func (b *Box) survey(ctx context.Context, untouched bool) (*kept.Survey, error) {
	return kept.Take(ctx, func(ctx context.Context, script string, stdout io.Writer) error {
		return b.runScript(ctx, "looking at the box's files", stdout, script)
	}, untouched)
}

// catchUp makes a box that has been worked in give the verdict that a new one would. It runs the
// repository's own build again if its inputs have changed, and then surveys anew. It fails if the dependencies have.
func (b *Box) catchUp(ctx context.Context, survey *kept.Survey, deadline time.Time) (*kept.Survey, error) {
	switch outdated, err := survey.Outdated(ctx); {
	case err != nil:
		return nil, err
	case outdated != "":
		return nil, sandbox.WithHint(
			fmt.Errorf("%s have changed since the install, and the box needs a `sandbox sync`", outdated),
			"run `sandbox sync "+b.ID+"`, and test again")
	case !survey.NeedsBuild():
		return survey, nil
	}
	if err := b.buildAgain(ctx, survey.Plan.Scripts, deadline); err != nil {
		return nil, err
	}
	survey, err := b.survey(ctx, false)
	if err == nil && len(survey.Stale) > 0 {
		err = sandbox.WithHint(
			fmt.Errorf("the build failed, and the tests would run on an earlier one's %s",
				text.Line(text.Some(survey.Stale))),
			"mend the build, or remove those files")
	}
	return survey, err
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
