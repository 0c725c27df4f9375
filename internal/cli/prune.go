package cli

import (
	"context"
	"errors"

	"github.com/sandbox/sandbox/box"
)

func pruneCommand() *command {
	var o box.PruneOptions
	return &command{
		name:    "prune",
		summary: "Remove all sandboxes, and whatever leaked",
		about: "Removes running boxes and kept volumes too. Prints what was removed in JSON, and\n" +
			"exits 1 if anything failed or is left.",
		examples: []string{"sandbox prune --older-than 24h --dry-run", "sandbox prune --cache-budget 10g"},
		flags: []flag{
			valueFlag("older-than", "DURATION", &o.OlderThan, parseDuration, "only what is older than this, such as 24h or 7d, or expired over 7 days ago"),
			switchFlag("images", &o.Images, "also the cached images that no box uses"),
			switchFlag("images-only", &o.ImagesOnly, "only those images, and no sandbox"),
			valueFlag("cache-budget", "SIZE", &o.CacheBudget, sizeFrom(1, "a size such as 500m or 10g"), "only the least recently used of them, until the cache fits in this"),
			switchFlag("dry-run", &o.DryRun, "print what would go, and remove nothing"),
			providerFlag(&o.Provider, "only this provider (default docker and local)"),
		},
		run: func(ctx context.Context, s *session) error { return s.prune(ctx, o) },
	}
}

func (s *session) prune(ctx context.Context, o box.PruneOptions) error {
	t, err := s.Prune(ctx, o)
	if err != nil && !errors.Is(err, box.ErrIncomplete) {
		return err
	}
	result := newTeardownResult(t)
	if result.DryRun = o.DryRun; o.Images || o.ImagesOnly || o.CacheBudget > 0 {
		result.RemovedImages = list(t.RemovedImages)
	}
	return errors.Join(err, printJSON(result), context.Cause(ctx)) // the teardown outlives a cancel
}
