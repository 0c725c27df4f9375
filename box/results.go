package box

import (
	"cmp"
	"context"
	"slices"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
)

func (o TestOptions) check() error {
	return cmp.Or(Command{Argv: append([]string{"test"}, o.Args...), Env: o.Env, Timeout: o.Timeout}.check(), o.CheckOut())
}

// complete adds what is owed however the suites ended.
func (b *Box) complete(ctx context.Context, o TestOptions, result *TestResult) error {
	result.Hit = b.hit
	for _, s := range result.Suites {
		result.Counts.Passed += s.Counts.Passed
		result.Counts.Failed += s.Counts.Failed
		result.Counts.Skipped += s.Counts.Skipped
	}
	if ctx.Err() != nil {
		return nil //nolint:nilerr // A cancel is a result.
	}
	if lister, ok := b.provider.(sandbox.Lister); ok {
		entries, _ := lister.List(ctx) // the verdict stands without its source
		if i := slices.IndexFunc(entries, func(e sandbox.Entry) bool { return e.ID == b.ID }); i >= 0 {
			result.Source, result.Commit = text.Mask(entries[i].Source), entries[i].Commit
		}
	}
	if len(result.Suites) == 0 {
		return nil
	}
	missing, err := b.bringOut(ctx, o.OutFiles, o.OutDir)
	for _, pattern := range missing {
		result.Hints = append(result.Hints, "--out-file '"+pattern+"' matched nothing in the repository")
	}
	return err
}
