package cli

import (
	"context"

	"github.com/sandbox/sandbox/internal/sandbox"
)

func pruneCommand() *command {
	var (
		req      sandbox.PruneRequest
		provider string
	)
	return &command{
		name:    "prune",
		summary: "Remove all sandboxes, and whatever leaked",
		about: "Removes running boxes and kept volumes too. Prints what was removed in JSON, and\n" +
			"exits 1 if anything failed or is left.",
		examples: []string{"sandbox prune --older-than 24h --dry-run", "sandbox prune --images"},
		flags: []flag{
			valueFlag("older-than", "DURATION", &req.OlderThan, parseDuration, "only what is older than this, such as 24h or 7d"),
			switchFlag("images", &req.Images, "also the cached images that no box uses"),
			switchFlag("dry-run", &req.DryRun, "print what would go, and remove nothing"),
			providerFlag(&provider, "only this provider (default docker and local)"),
		},
		run: func(ctx context.Context, s *session) error { return s.prune(ctx, provider, req) },
	}
}

func (s *session) prune(ctx context.Context, provider string, req sandbox.PruneRequest) error {
	var teardown sandbox.Teardown
	if err := s.pruneInto(ctx, &teardown, provider, req); err != nil {
		return err
	}
	result := newTeardownResult(teardown)
	if result.DryRun = req.DryRun; req.Images {
		result.RemovedImages = list(teardown.RemovedImages)
	}
	return s.printTeardown(ctx, result, teardown)
}

func (s *session) pruneInto(ctx context.Context, total *sandbox.Teardown, provider string, req sandbox.PruneRequest) error {
	listers, err := s.listers(provider)
	if err != nil {
		return err
	}
	for _, lister := range listers {
		teardown, err := lister.Prune(ctx, req)
		if err != nil {
			return err
		}
		total.Add(teardown)
	}
	return nil
}
