package source

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/mounts"
)

// DateCommand prints when the current folder's commit was made, for ParseDate.
const DateCommand = "GIT_DIR=.git git cat-file commit HEAD 2>/dev/null </dev/null | " +
	"sed -n '/^$/q; s/^committer .* \\([0-9]*\\) [-+][0-9]*$/\\1/p'"

// ParseDate reads what DateCommand printed.
func ParseDate(printed string) (time.Time, error) {
	seconds, err := strconv.ParseUint(strings.TrimSpace(printed), 10, 36)
	if err != nil {
		return time.Time{}, sandbox.WithHint(errors.New("the repository has no commit to take a date from"),
			"name the day, as in --as-of 2024-06-30")
	}
	return time.Unix(int64(seconds), 0).UTC(), nil
}

// Date is when the checkout's commit was made.
func (c *Checkout) Date(ctx context.Context) (time.Time, error) {
	printed, err := output(ctx, c.ask, DateCommand)
	if err != nil {
		return time.Time{}, err
	}
	return ParseDate(printed)
}

// Date is when the folder's commit was made. Git reads that in an offline
// container of image, which carries the sandbox's id.
func (f *Folder) Date(ctx context.Context, engine *container.Engine, id, image string) (time.Time, error) {
	if f.Commit() == "" {
		return ParseDate("")
	}
	helper, err := engine.CreateHelper(ctx, container.Spec{
		ID: id, Role: container.RoleClone, Image: image, NoHome: true, Workdir: sandbox.RepoDir,
		Mounts: []mounts.Mount{mounts.Volume("", sandbox.RepoDir)},
	})
	if err != nil {
		return time.Time{}, err
	}
	var result dockerexec.Result
	if err = f.copyInto(ctx, engine, helper.ID); err == nil {
		result = engine.RunHelper(ctx, helper.ID, DateCommand, dockerexec.Command{
			Timeout: defaultReadTimeout, MaxBytes: 1 << 10,
		})
		err = result.Err()
	}
	if err := errors.Join(err, engine.Remove(ctx, helper.ID)); err != nil {
		return time.Time{}, err
	}
	return ParseDate(string(result.Stdout))
}
