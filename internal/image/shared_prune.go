package image

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// A sharedVolume is one of the three of a set.
type sharedVolume struct{ name, image string }

func (v sharedVolume) set() string { return v.name[:strings.LastIndex(v.name, "-")] }

func (s *Store) sharedFilter() string {
	return "label=" + strings.TrimSuffix(s.engine.SharedLabel(), "=")
}

func (s *Store) listShared(ctx context.Context) (volumes []sharedVolume, err error) {
	listing, err := s.engine.Docker.Output(ctx, "volume", "ls", "--filter", s.sharedFilter(),
		"--format", `{{.Name}} {{.Label "`+labelSharing+`"}}`)
	for line := range strings.Lines(listing) {
		if name, image, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(name, sharedPrefix) {
			volumes = append(volumes, sharedVolume{name, image})
		}
	}
	return volumes, err
}

// sharedBytes returns the size of each image's layers, by its id.
func (s *Store) sharedBytes(ctx context.Context) (map[string]int64, error) {
	volumes, err := s.listShared(ctx)
	if err != nil || len(volumes) == 0 {
		return nil, err
	}
	sizes, err := s.engine.VolumeSizes(ctx)
	bytes := map[string]int64{}
	for _, v := range volumes {
		bytes[v.image] += sizes[v.name]
	}
	return bytes, err
}

// pruneShared removes the layers that no container mounts. The next create unpacks them again from their image.
func (s *Store) pruneShared(ctx context.Context, req sandbox.PruneRequest) (t sandbox.Teardown) {
	unused, err := s.unusedShared(ctx, req)
	switch {
	case err != nil:
		t.Failures = append(t.Failures, container.Failure(sandbox.ListVolumes, s.sharedFilter(), err))
	case req.DryRun:
		t.RemovedVolumes = unused
	default:
		t.RemovedVolumes, t.Failures = s.removeVolumes(ctx, unused)
	}
	return t
}

func (s *Store) unusedShared(ctx context.Context, req sandbox.PruneRequest) (unused []string, err error) {
	volumes, err := s.listShared(ctx)
	if err != nil || len(volumes) == 0 {
		return nil, err
	}
	listing, err := s.engine.Docker.Output(ctx, "ps", "--all", "--no-trunc", "--format", "{{.ID}} {{.Mounts}}")
	var mounted strings.Builder
	for line := range strings.Lines(listing) {
		if id, _, _ := strings.Cut(line, " "); !slices.Contains(req.Gone, id) {
			mounted.WriteString(line)
		}
	}
	for _, v := range volumes {
		if !strings.Contains(mounted.String(), v.set()) {
			unused = append(unused, v.name)
		}
	}
	if err != nil || req.OlderThan == 0 {
		return unused, err
	}
	made, err := s.engine.VolumeTimes(ctx, unused)
	return slices.DeleteFunc(unused, func(name string) bool { return time.Since(made[name]) < req.OlderThan }), err
}

// removeVolumes outlives ctx. The engine refuses what has come into use since it was listed, which is no failure.
func (s *Store) removeVolumes(ctx context.Context, names []string) (removed []string, failures []sandbox.Failure) {
	for _, name := range names {
		result := s.docker(context.WithoutCancel(ctx), "volume", "rm", "-f", name)
		if result.Err() == nil {
			removed = append(removed, name)
		} else if !strings.Contains(string(result.Stderr), "in use") {
			failures = append(failures, container.Failure(sandbox.RemoveVolume, name, result.Err()))
		}
	}
	return removed, failures
}
