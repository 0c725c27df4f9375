package box

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/changes"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
)

// DiffOptions narrow a diff.
type DiffOptions struct {
	Paths []string // git pathspecs, from the top of the repository; none is all
	Stat  bool     // a summary in place of the patch
}

// Diff writes what has changed in the repository since Create, as a patch for
// `git apply`. Git runs inside the box, so the patch is the guest's word.
func (b *Box) Diff(ctx context.Context, o DiffOptions, w io.Writer) error {
	for _, name := range o.Paths {
		if err := checkPath(name); err != nil {
			return err
		}
	}
	return b.chore(ctx, "diff", w, changes.Diff(o.Stat), o.Paths...)
}

// chore runs a script of our own, which must succeed. What it says on stderr is
// a warning.
func (b *Box) chore(ctx context.Context, what string, stdout io.Writer, script string, args ...string) error {
	return b.choreOn(ctx, what, nil, stdout, script, args...)
}

// choreOn is chore with an input.
func (b *Box) choreOn(ctx context.Context, what string, stdin io.Reader, stdout io.Writer, script string, args ...string) error {
	var log text.Log
	outcome, err := b.provider.Exec(ctx, sandbox.ExecRequest{
		ID: b.ID, Argv: append([]string{"sh", "-c", script, "sh"}, args...), Stdin: stdin, Stdout: stdout, Stderr: &log,
		Timeout: sandbox.DefaultExecTimeout, MaxBytes: dockerexec.Unlimited, Chore: true,
		// Giving up on a chore should not end the user's commands.
		KillOnCancel: true,
	})
	switch said := log.Tail(); {
	case err != nil:
		return err
	case outcome.KilledBy != "":
		if outcome.Notice != "" {
			b.client.warn(outcome.Notice)
		}
		return fmt.Errorf("%s did not finish: %w", what, outcome.Ended(ctx, sandbox.DefaultExecTimeout))
	case outcome.ExitCode != 0:
		return fmt.Errorf("%s failed: %s", what, cmp.Or(said, fmt.Sprint("exit ", outcome.ExitCode)))
	case said != "":
		b.client.warn(said)
	}
	return nil
}
