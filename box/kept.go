package box

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/provider/provision"
	"github.com/sandbox/sandbox/internal/provider/provision/kept"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text"
)

var errOutdated = errors.New("the box needs a `sandbox sync`")

func (b *Box) survey(ctx context.Context, given stack.Given, untouched bool) (*kept.Survey, error) {
	return kept.Take(ctx, func(ctx context.Context, script string, stdout io.Writer) error {
		return b.runScript(ctx, "looking at the box's files", stdout, script)
	}, given, untouched)
}

// hasImages reports whether the box's toolchains and dependencies are an image's, at a container's paths.
func (b *Box) hasImages() bool {
	_, syncs := b.provider.(sandbox.Syncer)
	return syncs
}

// relocation returns what turns a container's paths, for which a plan is written, into the box's own.
func (b *Box) relocation(ctx context.Context) (func(string) string, error) {
	if !b.hasImages() {
		_, relocate, err := provision.Shell(func(ctx context.Context, script provision.Script) (sandbox.Outcome, error) {
			req := script.Request()
			req.ID, req.KillOnCancel = b.ID, true
			return b.provider.Exec(ctx, req)
		}).Relocated(ctx)
		if !errors.Is(err, provision.ErrOddPath) { // such a box has had no install
			return relocate, err
		}
	}
	return func(text string) string { return text }, nil
}

// catchUp makes a box that has been worked in give the verdict that a new one would. It runs the
// repository's own build again if its inputs have changed, and then surveys anew. It fails if the dependencies have.
func (t *testRun) catchUp(ctx context.Context, survey *kept.Survey) (*kept.Survey, error) {
	b, hasImages := t.box, t.box.hasImages()
	switch outdated, err := survey.Outdated(ctx, hasImages); {
	case err != nil:
		return nil, err
	case outdated != "" && !hasImages:
		return nil, sandbox.WithHint(fmt.Errorf("%s have changed since the install", outdated),
			"take the changes out with `sandbox diff`, and create a box from them")
	case outdated != "":
		return nil, sandbox.WithHint(
			fmt.Errorf("%s have changed since the install, and %w", outdated, errOutdated),
			"run `sandbox sync "+b.ID+"`, and test again")
	case !survey.NeedsBuild(), !hasImages && !survey.HasManifests(): // with no install, a new box builds nothing
		return survey, nil
	}
	if err := t.buildAgain(ctx, survey.Plan); err != nil {
		return nil, err
	}
	survey, err := b.survey(ctx, t.given, false)
	if err == nil && len(survey.Stale) > 0 {
		err = sandbox.WithHint(
			fmt.Errorf("the build failed, and the tests would run on an earlier one's %s",
				text.Line(text.Some(survey.Stale))),
			"mend the build, or remove those files")
	}
	return survey, err
}

// buildAgain runs the build as the user's own command, which a cancel ends.
func (t *testRun) buildAgain(ctx context.Context, deps stack.Plan) error {
	inBox := provision.Shell(func(ctx context.Context, script provision.Script) (sandbox.Outcome, error) {
		script.Text = t.relocate(script.Text)
		req := script.Request()
		r, err := t.box.Exec(ctx, Command{
			Argv: req.Argv, Stdin: req.Stdin, Stdout: req.Stdout, Stderr: req.Stderr, Timeout: timeLeft(t.deadline),
		})
		if err == nil && r.KilledBy == dockerexec.Timeout {
			err = sandbox.WithHint(errors.New("it did not end in time"), "pass a longer --timeout")
		}
		return r, err
	})
	return provision.Box{Shell: inBox, Deps: deps, Warn: t.box.client.warn}.Build(ctx, false, "")
}
