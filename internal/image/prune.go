package image

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/nixpacks"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// Prune removes the untagged images that a killed create or a rebuild left, and
// with req.Images the cached ones too, but none that a container uses. Under a
// namespace it removes only that namespace's, and never a shared base.
func (s *Store) Prune(ctx context.Context, req sandbox.PruneRequest) (t sandbox.Teardown) {
	if !req.DryRun {
		nixpacks.Sweep(s.engine.Env)
	}
	filter := "label=" + labelOurs
	if s.engine.Namespace != "" {
		filter += "=" + s.engine.Namespace
	}
	listings := [][]string{listUntagged(filter)}
	if req.Images {
		listings = append(listings, listImages(filter))
	}
	var ids []string
	for _, args := range listings {
		listing := s.docker(ctx, args...)
		if listing.Err() != nil {
			t.Failures = append(t.Failures, failed(sandbox.ListImages, filter, listing))
			return t
		}
		ids = append(ids, strings.Fields(string(listing.Stdout))...)
	}
	if ids = slices.Compact(slices.Sorted(slices.Values(ids))); len(ids) == 0 {
		return t
	}
	images, err := s.unused(ctx, ids, req.OlderThan)
	var left int64
	if err == nil && req.Budget > 0 {
		images, left, err = s.overBudget(ctx, images, req.Budget)
	}
	if err != nil {
		t.Failures = append(t.Failures, sandbox.NewFailure(sandbox.ListImages, filter, 1, err.Error()))
		return t
	}
	for _, image := range images {
		t.RemovedImages = append(t.RemovedImages, s.removableNames(image)...)
	}
	if !req.DryRun {
		t = s.remove(ctx, t.RemovedImages)
	}
	if left > req.Budget {
		t.Notes = append(t.Notes, fmt.Sprintf("the cache keeps %d MiB, which is over the budget: those images are in use, shared or too new. `sandbox cache` lists them", (left+1<<20-1)>>20))
	}
	return t
}

func listImages(filter string) []string {
	return []string{"images", "--quiet", "--no-trunc", "--filter", filter}
}

// listUntagged needs --all for Docker 29, whose client hides such images. Its
// first releases do so even under the filter that asks for them.
func listUntagged(filter string) []string {
	return append(listImages(filter), "--all", "--filter", "dangling=true")
}

func failed(op, ref string, result dockerexec.Result) sandbox.Failure {
	return sandbox.NewFailure(op, ref, result.Code, result.Message())
}

// containerTest returns a function that tells whether a container was made from an image.
func (s *Store) containerTest(ctx context.Context) (func(imageInfo) bool, error) {
	// This names a container's image by its tag, or by its id once the tag has
	// moved. An inspect would wait for every copy in progress on the engine.
	listing, err := s.engine.Docker.Output(ctx, "ps", "--all", "--no-trunc", "--format", "{{.Image}}")
	used := map[string]bool{}
	for ref := range strings.FieldsSeq(listing) {
		used[ref] = true
	}
	return func(image imageInfo) bool {
		return used[image.ID] || slices.ContainsFunc(image.RepoTags, func(tag string) bool { return used[tag] })
	}, err
}

// unused returns the images among ids that may go, each before its base.
func (s *Store) unused(ctx context.Context, ids []string, olderThan time.Duration) (free []imageInfo, err error) {
	images, err := s.inspectAll(ctx, ids)
	if err != nil {
		return nil, err
	}
	hasContainer, err := s.containerTest(ctx)
	if err != nil {
		return nil, err
	}
	// Children first: one that stays keeps its base, which has its identity.
	slices.SortStableFunc(images, func(a, b imageInfo) int { return b.Created.Compare(a.Created) })
	needed := map[string]bool{}
	for _, image := range images {
		names, identity := s.removableNames(image), image.Config.Labels[labelBase]
		isBase := slices.ContainsFunc(image.RepoTags, func(tag string) bool { return strings.HasPrefix(tag, baseRepository+":") })
		if len(names) == 0 || hasContainer(image) || isBase && needed[identity] || time.Since(image.Created) < olderThan {
			needed[identity] = true
			continue
		}
		free = append(free, image)
	}
	return free, nil
}

// removableNames has none for an image that namespaces share.
func (s *Store) removableNames(image imageInfo) []string {
	if len(image.RepoTags) > 0 && s.engine.Namespace != "" && image.Config.Labels[container.LabelNamespace] != s.engine.Namespace {
		return nil
	}
	return ourNames(image)
}

// ourNames leaves out a user's own tags, as on an image built from ours.
func ourNames(image imageInfo) []string {
	if len(image.RepoTags) == 0 {
		return []string{image.ID}
	}
	return slices.DeleteFunc(slices.Clone(image.RepoTags), func(tag string) bool {
		repository, _, _ := strings.Cut(tag, ":")
		return repository != depsRepository && repository != baseRepository
	})
}

// remove never forces, so the engine refuses what has come into use since.
func (s *Store) remove(ctx context.Context, refs []string) (t sandbox.Teardown) {
	for _, ref := range refs {
		result := s.docker(ctx, "rmi", ref)
		switch {
		case result.Err() == nil || onlyMissing(result):
			t.RemovedImages = append(t.RemovedImages, ref)
			s.forgetUse(ref)
		case !strings.Contains(string(result.Stderr), "conflict:"):
			t.Failures = append(t.Failures, failed(sandbox.RemoveImage, ref, result))
		}
	}
	return t
}
