package image

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack/version"
)

// usesDir has an empty file for each tag. Its date is the tag's last use.
const usesDir = "image-uses"

// cached is one of our images on the engine.
type cached struct {
	sandbox.CachedImage
	info imageInfo
}

// List returns the namespace's images, most recently used first, and each after
// the image that it is built on.
func (s *Store) List(ctx context.Context) ([]sandbox.CachedImage, error) {
	all, err := s.survey(ctx, nil, listAll)
	var cache []cached
	if err == nil {
		cache, err = s.measure(ctx, all)
	}
	var shared map[string]int64
	if err == nil {
		shared, err = s.sharedBytes(ctx)
	}
	images := []sandbox.CachedImage{}
	for _, c := range cache {
		c.SharedBytes = shared[c.info.ID]
		c.LastUsed = c.LastUsed.UTC().Truncate(time.Second)
		images = append(images, c.CachedImage)
	}
	return images, s.engine.WhyUnavailable(ctx, err)
}

// measure returns those of all the engine's images that are the cache, in List's order.
func (s *Store) measure(ctx context.Context, all []imageInfo) (cache []cached, err error) {
	ours := slices.DeleteFunc(slices.Clone(all), func(i imageInfo) bool {
		return !s.isOfNamespace(i) || len(ourNames(i)) == 0
	})
	sizes := map[string]int64{}
	for _, image := range all {
		if slices.ContainsFunc(ours, func(top imageInfo) bool { return top.ID == image.ID || top.isBuiltOn(image) }) {
			if sizes[image.ID], err = s.diskSize(ctx, image); err != nil {
				return nil, err
			}
		}
	}
	for _, image := range ours {
		c := cached{sandbox.CachedImage{Image: ourNames(image)[0], DiskBytes: sizes[image.ID]}, image}
		for _, other := range all {
			if image.isBuiltOn(other) {
				c.DiskBytes = max(0, min(c.DiskBytes, sizes[image.ID]-sizes[other.ID]))
			} else if other.ID == image.ID || other.isBuiltOn(image) {
				c.InUse = c.InUse || other.hasContainer
				c.LastUsed = slices.MaxFunc([]time.Time{c.LastUsed, s.lastUse(other)}, time.Time.Compare)
			}
		}
		cache = append(cache, c)
	}
	slices.SortFunc(cache, func(a, b cached) int {
		return cmp.Or(b.LastUsed.Compare(a.LastUsed), a.info.Created.Compare(b.info.Created))
	})
	return cache, nil
}

func (s *Store) isOfNamespace(image imageInfo) bool {
	namespace, ours := image.Config.Labels[labelOurs]
	return ours && (s.engine.Namespace == "" || namespace == s.engine.Namespace)
}

// diskSize is that of an image with all that it is built on. The containerd store keeps
// each layer twice, and up to Docker 29.7 only the history has the unpacked sizes.
func (s *Store) diskSize(ctx context.Context, image imageInfo) (int64, error) {
	if image.Descriptor == nil {
		return image.Size, nil
	}
	if engine, err := s.engine.Docker.Detect(ctx); err != nil || version.Compare(engine.Version, "29.8") >= 0 {
		return image.Size, err
	}
	result := s.docker(ctx, "history", "--human=false", "--format", "{{.Size}}", image.ID)
	if onlyMissing(result) {
		return 0, nil
	}
	size := image.Size
	for layer := range strings.FieldsSeq(string(result.Stdout)) {
		bytes, _ := strconv.ParseInt(layer, 10, 64)
		size += bytes
	}
	return size, result.Err()
}

// isBuiltOn goes by the parent, and further down by layers. A dependency image may
// have added no layer to its base, and must not pass for it.
func (i imageInfo) isBuiltOn(other imageInfo) bool {
	ours, theirs := i.RootFS.Layers, other.RootFS.Layers
	return i.Parent == other.ID ||
		other.Config.Labels[labelKey] == "" && len(theirs) > 0 && len(theirs) < len(ours) &&
			slices.Equal(ours[:len(theirs)], theirs)
}

// overBudget narrows images to the untagged ones, and the least recently used that
// must go too for the cache to fit.
func overBudget(cache []cached, images []imageInfo, budget int64) (chosen []imageInfo) {
	left := totalBytes(cache, nil)
	for _, tagged := range []bool{false, true} {
		for _, c := range slices.Backward(cache) {
			free := !c.InUse && slices.ContainsFunc(images, func(i imageInfo) bool { return i.ID == c.info.ID })
			if free && (len(c.info.RepoTags) > 0) == tagged && (!tagged || left > budget) {
				chosen, left = append(chosen, c.info), left-c.DiskBytes
			}
		}
	}
	return chosen
}

func totalBytes(cache []cached, removed []string) (total int64) {
	for _, c := range cache {
		if !slices.Contains(removed, c.Image) {
			total += c.DiskBytes
		}
	}
	return total
}

// noteUse may fail: without a record an image counts from when it was made.
func (s *Store) noteUse(tag string) { state.Note(s.engine.Env, nil, usesDir, tagFileName(tag)) }

func (s *Store) forgetUse(tag string) {
	if file, err := state.Path(s.engine.Env, usesDir, tagFileName(tag)); err == nil {
		_ = os.Remove(file)
	}
}

func (s *Store) lastUse(image imageInfo) time.Time {
	last := image.Created
	for _, tag := range ourNames(image) {
		if _, used := state.ReadNote(s.engine.Env, usesDir, tagFileName(tag)); used.After(last) {
			last = used
		}
	}
	return last
}
