package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/sandbox/sandbox/internal/inflight"
	"github.com/sandbox/sandbox/internal/sandbox"
)

func destroyCommand() *command {
	var (
		ref         string
		keep, prune bool
	)
	return &command{
		name: "destroy", synopsis: "<id> [--keep-volume]",
		summary:  "Remove a sandbox, and check that it is gone",
		about:    "Prints what was removed in JSON, and exits 1 if anything failed or is left.\nCached images stay.",
		examples: []string{"sandbox destroy work", "sandbox destroy work --keep-volume"},
		params:   []param{{value: &ref, completes: completion{ids: true}}},
		flags: []flag{
			switchFlag("keep-volume", &keep, "keep the repository's files, for `sandbox start`"),
			switchFlag("prune", &prune, "also remove every other sandbox; the id may then be left out"),
		},
		run: func(ctx context.Context, s *session) error {
			switch {
			case keep && prune:
				return sandbox.Usagef("--prune would remove what --keep-volume keeps; choose one")
			case ref == "" && prune:
				return s.prune(ctx, "", sandbox.PruneRequest{})
			case ref == "":
				return sandbox.Usagef("requires a sandbox <id>")
			}
			// A failed search for a name is most often a failed listing, which
			// the teardown reports in the contract's form.
			t, searchErr := s.resolve(context.WithoutCancel(ctx), ref)
			if searchErr != nil && t.kind != sandbox.Docker {
				return searchErr
			}
			teardown, err := t.Destroy(ctx, sandbox.DestroyRequest{ID: t.id, KeepVolume: keep})
			if teardown.Err() == nil {
				err = cmp.Or(err, searchErr)
			}
			if err == nil && prune {
				if t.kind == sandbox.Docker || t.kind == sandbox.Local { // the prune tries again, and reports afresh
					teardown.Failures, teardown.RemainingContainers, teardown.RemainingVolumes = nil, nil, nil
				}
				err = s.pruneInto(ctx, &teardown, "", sandbox.PruneRequest{})
			}
			if err != nil {
				return err
			}
			result := newTeardownResult(teardown)
			result.ID, result.KeptVolumes = t.id, list(teardown.KeptVolumes)
			return s.printTeardown(ctx, result, teardown)
		},
	}
}

// teardownResult is the JSON of destroy and prune. Only destroy has id and
// keptVolumes.
type teardownResult struct {
	ID                  string            `json:"id,omitempty"`
	RemovedContainers   []string          `json:"removedContainers"`
	RemovedVolumes      []string          `json:"removedVolumes"`
	KeptVolumes         []string          `json:"keptVolumes,omitzero"`
	Failures            []sandbox.Failure `json:"failures"`
	FailureCount        int               `json:"failureCount"`
	RemainingContainers []string          `json:"remainingContainers"`
	RemainingVolumes    []string          `json:"remainingVolumes"`
	RemovedImages       []string          `json:"removedImages,omitzero"`
	DryRun              bool              `json:"dryRun,omitempty"`
	Notes               []string          `json:"notes,omitempty"`
}

func newTeardownResult(t sandbox.Teardown) teardownResult {
	result := teardownResult{
		RemovedContainers: list(t.RemovedContainers), RemovedVolumes: list(t.RemovedVolumes),
		Failures: list(t.Failures[:min(len(t.Failures), sandbox.MaxListed)]), FailureCount: len(t.Failures),
		RemainingContainers: list(t.RemainingContainers), RemainingVolumes: list(t.RemainingVolumes), Notes: t.Notes,
	}
	if len(t.RemovedImages) > 0 {
		result.RemovedImages = t.RemovedImages
	}
	return result
}

// printTeardown also reports a cancel, which the teardown outlived.
func (s *session) printTeardown(ctx context.Context, result teardownResult, t sandbox.Teardown) error {
	inflight.Sweep(s.engine.Env)
	err := printJSON(result)
	for _, note := range t.Notes {
		s.progress.warn(note)
	}
	return errors.Join(t.Err(), err, context.Cause(ctx))
}
