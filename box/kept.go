package box

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/provider/provision"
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
	_, hasImages := b.provider.(sandbox.Syncer)
	switch outdated, err := survey.Outdated(ctx); {
	case err != nil:
		return nil, err
	case outdated != "" && !hasImages:
		return nil, sandbox.WithHint(fmt.Errorf("%s have changed since the install", outdated),
			"take the changes out with `sandbox diff`, and create a box from them")
	case outdated != "":
		return nil, sandbox.WithHint(
			fmt.Errorf("%s have changed since the install, and the box needs a `sandbox sync`", outdated),
			"run `sandbox sync "+b.ID+"`, and test again")
	case !survey.NeedsBuild(), !hasImages && !survey.HasManifests(): // with no install, a new box builds nothing
		return survey, nil
	}
	if err := b.buildAgain(ctx, survey.Plan, hasImages, deadline); err != nil {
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

// buildAgain runs the build as the user's own command, which a cancel ends.
func (b *Box) buildAgain(ctx context.Context, deps stack.Plan, hasImages bool, deadline time.Time) (err error) {
	inBox := provision.Shell(func(ctx context.Context, script provision.Script) (sandbox.Outcome, error) {
		req := script.Request()
		r, err := b.Exec(ctx, Command{
			Argv: req.Argv, Stdin: req.Stdin, Stdout: req.Stdout, Stderr: req.Stderr, Timeout: timeLeft(deadline),
		})
		if err == nil && r.KilledBy == dockerexec.Timeout {
			err = sandbox.WithHint(errors.New("it did not end in time"), "pass a longer --timeout")
		}
		return r, err
	})
	if !hasImages {
		if inBox, _, err = inBox.Relocated(ctx); err != nil {
			return err
		}
	}
	return provision.Box{Shell: inBox, Deps: deps, Warn: b.client.warn}.Build(ctx, false, "")
}
