package image

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// Prune removes unused layers, the untagged images that a killed create or a rebuild left, and
// with req.Images the cached ones too, but none that a container uses. Under a
// namespace it removes only that namespace's, and never a shared base.
func (s *Store) Prune(ctx context.Context, req sandbox.PruneRequest) sandbox.Teardown {
	if req.Images && !req.DryRun && req.Budget == 0 && req.OlderThan == 0 {
		s.forgetDownloads()
	}
	t := s.pruneShared(ctx, req)
	t.Add(s.pruneImages(ctx, req))
	return t
}

func (s *Store) pruneImages(ctx context.Context, req sandbox.PruneRequest) (t sandbox.Teardown) {
	var listings [][]string
	if req.Budget > 0 {
		listings = append(listings, listAll)
	} else if req.Images {
		listings = append(listings, listImages(s.filter()))
	}
	all, err := s.survey(ctx, req.Gone, listings...)
	var cache []cached
	if err == nil && req.Budget > 0 {
		cache, err = s.measure(ctx, all)
		all = slices.DeleteFunc(all, func(image imageInfo) bool { return !s.isOfNamespace(image) })
	}
	if err != nil {
		t.Failures = append(t.Failures, container.Failure(sandbox.ListImages, s.filter(), err))
		return t
	}
	images := s.unused(all, req.OlderThan)
	if req.Budget > 0 {
		images = overBudget(cache, images, req.Budget)
	}
	for _, image := range images {
		t.RemovedImages = append(t.RemovedImages, s.removableNames(image)...)
	}
	if !req.DryRun {
		t = s.remove(ctx, t.RemovedImages)
	}
	if left := totalBytes(cache, t.RemovedImages); left > req.Budget {
		t.Notes = append(t.Notes, fmt.Sprintf("the cache keeps %d MiB, which is over the budget: "+
			"those images are in use, shared or too new. `sandbox cache` lists them", (left+1<<20-1)>>20))
	}
	return t
}

func (s *Store) filter() string {
	if s.engine.Namespace == "" {
		return "label=" + labelOurs
	}
	return "label=" + labelOurs + "=" + s.engine.Namespace
}

// survey inspects our untagged images, and those whose ids any of the docker commands
// prints. It marks each that has a container, other than those gone.
func (s *Store) survey(ctx context.Context, gone []string, commands ...[]string) (all []imageInfo, err error) {
	var ids []string
	for _, args := range append(commands, listUntagged(s.filter())) {
		listing, err := s.engine.Docker.Output(ctx, args...)
		if err != nil {
			return nil, err
		}
		ids = append(ids, strings.Fields(listing)...)
	}
	for some := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(ids))), 200) { // a command line has a limit
		_, found, err := s.inspect(ctx, some[0], some[1:]...)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	if len(all) == 0 {
		return nil, nil
	}
	// This names a container's image by its tag, or by its id once the tag has
	// moved. An inspect would wait for every copy in progress on the engine.
	listing, err := s.engine.Docker.Output(ctx, "ps", "--all", "--no-trunc",
		"--format", `{{.ID}} {{.Image}} {{.Label "`+container.LabelFirstImage+`"}}`) // a reset goes back to that one
	for line := range strings.Lines(listing) {
		id, refs, _ := strings.Cut(line, " ")
		for ref := range strings.FieldsSeq(refs) {
			i := slices.IndexFunc(all, func(i imageInfo) bool { return i.ID == ref || slices.Contains(i.RepoTags, ref) })
			if i >= 0 && !slices.Contains(gone, id) {
				all[i].hasContainer = true
			}
		}
	}
	return all, err
}

var listAll = []string{"images", "--quiet", "--no-trunc"}

func listImages(filter string) []string { return append(slices.Clip(listAll), "--filter", filter) }

// listUntagged needs --all for Docker 29, whose client hides such images. Its
// first releases do so even under the filter that asks for them.
func listUntagged(filter string) []string {
	return append(listImages(filter), "--all", "--filter", "dangling=true")
}

// unused returns the images that may go, each before the one that it is built on.
func (s *Store) unused(images []imageInfo, olderThan time.Duration) (free []imageInfo) {
	slices.SortStableFunc(images, func(a, b imageInfo) int { return b.Created.Compare(a.Created) })
	var kept []imageInfo
	for _, image := range images {
		needed := slices.ContainsFunc(kept, func(other imageInfo) bool { return other.isBuiltOn(image) })
		if needed || len(s.removableNames(image)) == 0 || image.hasContainer || time.Since(image.Created) < olderThan {
			kept = append(kept, image)
		} else {
			free = append(free, image)
		}
	}
	return free
}

// removableNames has none for an image that namespaces share.
func (s *Store) removableNames(image imageInfo) []string {
	if len(image.RepoTags) > 0 && s.engine.Namespace != "" &&
		image.Config.Labels[container.LabelNamespace] != s.engine.Namespace {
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
			t.Failures = append(t.Failures, container.Failure(sandbox.RemoveImage, ref, result.Err()))
		}
	}
	return t
}

// discard removes the tags, and the untagged images with a label, that a build or an
// import leaves. It outlives ctx. What it misses is labelled, for a prune.
func (s *Store) discard(ctx context.Context, label string, tags ...string) {
	ctx = context.WithoutCancel(ctx)
	left, _ := s.engine.Docker.Output(ctx, listUntagged("label="+label)...)
	s.remove(ctx, append(tags, strings.Fields(left)...))
}
