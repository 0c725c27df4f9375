package cli

import (
	"context"
	"errors"
	"os"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/provider/names"
	"github.com/sandbox/sandbox/internal/sandbox"
)

func destroyCommand() *command {
	var (
		first  string
		others []string
		o      box.DestroyOptions
	)
	return &command{
		name: "destroy", synopsis: "<id> [--keep-volume]",
		summary: "Remove sandboxes, and check that they are gone",
		about: "Takes one or more ids or names. Prints a line of JSON for each, with what was\n" +
			"removed, and exits 1 if anything failed or is left. Cached images stay.",
		examples: []string{
			"sandbox destroy work",
			"sandbox destroy 3f9a1c07be42 0d41e6b9a7c5",
			"sandbox destroy work --keep-volume",
		},
		params: []param{{value: &first, completes: completion{ids: true}}},
		// The TypeScript tool refuses a stray second word without asking docker.
		more: func(ref string) error {
			if others = append(others, ref); !names.Known(os.Environ(), ref) {
				return unexpected(ref)
			}
			return nil
		},
		flags: []flag{
			switchFlag("keep-volume", &o.KeepVolume, "keep the repository's files, for `sandbox start`"),
			switchFlag("prune", &o.Prune, "also remove every other sandbox; the id may then be left out"),
		},
		run: func(ctx context.Context, s *session) error {
			if first == "" && o.Prune && !o.KeepVolume {
				return s.prune(ctx, box.PruneOptions{})
			}
			return s.destroy(ctx, append([]string{first}, others...), o)
		},
	}
}

// destroy goes on after a failure, and prunes with the last box.
func (s *session) destroy(ctx context.Context, refs []string, o box.DestroyOptions) error {
	var errs []error
	for i, ref := range refs {
		own := o
		own.Prune = o.Prune && (o.KeepVolume || i == len(refs)-1) // the two together are refused at once
		t, err := s.Destroy(ctx, ref, own)
		if errors.Is(err, box.ErrInvalid) && i == 0 {
			return err
		}
		if err == nil || errors.Is(err, box.ErrIncomplete) {
			result := newTeardownResult(t)
			result.KeptVolumes = list(t.KeptVolumes)
			err = errors.Join(err, printJSON(result))
		}
		errs = append(errs, err)
	}
	return errors.Join(append(errs, context.Cause(ctx))...) // the teardown outlives a cancel
}

// teardownResult is the JSON of destroy and prune. Only destroy has id and
// keptVolumes.
type teardownResult struct {
	ID                  string        `json:"id,omitempty"`
	RemovedContainers   []string      `json:"removedContainers"`
	RemovedVolumes      []string      `json:"removedVolumes"`
	KeptVolumes         []string      `json:"keptVolumes,omitzero"`
	Failures            []box.Failure `json:"failures"`
	FailureCount        int           `json:"failureCount"`
	RemainingContainers []string      `json:"remainingContainers"`
	RemainingVolumes    []string      `json:"remainingVolumes"`
	RemovedImages       []string      `json:"removedImages,omitzero"`
	DryRun              bool          `json:"dryRun,omitempty"`
	Notes               []string      `json:"notes,omitempty"`
}

func newTeardownResult(t box.Teardown) teardownResult {
	result := teardownResult{
		ID: t.ID, RemovedContainers: list(t.RemovedContainers), RemovedVolumes: list(t.RemovedVolumes),
		Failures: list(t.Failures[:min(len(t.Failures), sandbox.MaxListed)]), FailureCount: len(t.Failures),
		RemainingContainers: list(t.RemainingContainers), RemainingVolumes: list(t.RemainingVolumes), Notes: t.Notes,
	}
	if len(t.RemovedImages) > 0 {
		result.RemovedImages = t.RemovedImages
	}
	return result
}

func pruneCommand() *command {
	var o box.PruneOptions
	return &command{
		name:    "prune",
		summary: "Remove all sandboxes, and whatever leaked",
		about: "Removes running boxes and kept volumes too. Prints what was removed in JSON, and\n" +
			"exits 1 if anything failed or is left.",
		examples: []string{"sandbox prune --older-than 24h --dry-run", "sandbox prune --cache-budget 10g"},
		flags: []flag{
			durationFlag("older-than", &o.OlderThan,
				"only what is older than this, such as 24h or 7d, or expired over 7 days ago"),
			switchFlag("images", &o.Images, "also the cached images that no box uses"),
			switchFlag("images-only", &o.ImagesOnly, "only those images, and no sandbox"),
			valueFlag("cache-budget", "SIZE", &o.CacheBudget, sizeFrom(1, "a size such as 500m or 10g"),
				"only the least recently used of them, until the cache fits in this"),
			pathFlag("cache-folder", "DIR", &o.CacheFolder, "apply that budget to a folder of --cache-to instead"),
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
