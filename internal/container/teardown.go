package container

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

const (
	teardownTimeout = 3 * time.Minute
	// settleTime is how long we wait for an object that the engine is still
	// making, or that someone else is removing.
	settleTime  = 15 * time.Second
	settlePause = 50 * time.Millisecond
	removeBatch = 200
	// inProgress is the engine's answer while it is still deleting a container's files.
	inProgress = "in progress"
)

// Selection is what a teardown removes.
type Selection struct {
	// ID is one sandbox, with whatever of it turns up while we work. If it is
	// empty, the selection is what the first listing shows of all sandboxes.
	ID string
	// Only, if set, narrows the selection.
	Only func(Object) bool
	// KeepSource spares source volumes.
	KeepSource bool
	DryRun     bool
}

// Teardown removes all that belongs to a sandbox; see Sweep.
func (e *Engine) Teardown(ctx context.Context, id string) sandbox.Teardown {
	return e.Sweep(ctx, Selection{ID: id})
}

// Sweep removes containers, then volumes, and lists again until they are gone
// or it is clear that they will stay. It outlives ctx, within a bound of its own.
func (e *Engine) Sweep(ctx context.Context, selection Selection) sandbox.Teardown {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), teardownTimeout)
	defer cancel()
	s := &sweep{
		engine: e, Selection: selection,
		containers: kind{removeOp: sandbox.RemoveContainer, listOp: sandbox.ListContainers, command: "rm -f -v"},
		volumes:    kind{removeOp: sandbox.RemoveVolume, listOp: sandbox.ListVolumes, command: "volume rm -f"},
	}
	s.list(ctx)
	if selection.DryRun {
		return s.report()
	}
	began := time.Now()
	for round := 0; len(s.failures) > 0 && round == 0 || s.containers.left() || s.volumes.left(); round++ {
		// Any failure gets a second try; only an object in transit gets more.
		if round >= 2 && (!s.inTransit() || time.Since(began) > settleTime && !s.containers.slow) || ctx.Err() != nil {
			break
		}
		time.Sleep(time.Duration(min(round, 10)) * settlePause)
		s.containers.remove(ctx, e)
		s.volumes.remove(ctx, e)
		s.list(ctx)
	}
	return s.report()
}

type sweep struct {
	engine *Engine
	Selection
	containers, volumes kind
	kept                []string
	failures            []sandbox.Failure // of listings
}

// kind follows the containers or the volumes through a sweep.
type kind struct {
	removeOp, listOp string
	command          string
	targets          []*target
	listed           bool
	slow             bool // a removal outlasted its call, so the engine may need all our time
}

type target struct {
	Object
	present bool             // in the latest listing, and not removed since
	failure *sandbox.Failure // of the latest removal
}

func (s *sweep) list(ctx context.Context) {
	listing := s.engine.List(ctx, s.ID)
	s.kept = nil
	listing.Volumes = slices.DeleteFunc(listing.Volumes, func(v Object) bool {
		keep := s.KeepSource && v.IsSource()
		if keep {
			s.kept = append(s.kept, v.Ref)
		}
		return keep
	})
	s.update(&s.containers, listing.Containers, listing.ContainersErr)
	s.update(&s.volumes, listing.Volumes, listing.VolumesErr)
}

func (s *sweep) update(k *kind, objects []Object, err error) {
	if err != nil {
		s.listingFailed(Failure(k.listOp, strings.Join(s.engine.labelFilters(s.ID), " "), err))
		return
	}
	known := make(map[string]*target, len(k.targets))
	for _, t := range k.targets {
		t.present, known[t.Ref] = false, t
	}
	for _, o := range objects {
		if t := known[o.Ref]; t != nil {
			t.present = true
		} else if (s.ID != "" || !k.listed) && (s.Only == nil || s.Only(o)) {
			k.targets = append(k.targets, &target{Object: o, present: true})
		}
	}
	for _, t := range k.targets {
		if !t.present {
			t.failure = nil // it is gone, whatever the removal said
		}
	}
	k.listed = true
}

var incidental = lazy.Regexp(`"[^"]*"|'[^']*'|\w+://\S+|\d+`)

// listingFailed counts one cause once, however many listings it broke.
func (s *sweep) listingFailed(f sandbox.Failure) {
	gist := func(f sandbox.Failure) string {
		return incidental().ReplaceAllString(f.Message, "")
	}
	if !slices.ContainsFunc(s.failures, func(seen sandbox.Failure) bool { return gist(seen) == gist(f) }) {
		s.failures = append(s.failures, f)
	}
}

func (k *kind) left() bool {
	return slices.ContainsFunc(k.targets, func(t *target) bool { return t.present })
}

func (k *kind) remove(ctx context.Context, e *Engine) {
	present := slices.DeleteFunc(slices.Clone(k.targets), func(t *target) bool { return !t.present })
	for batch := range slices.Chunk(present, removeBatch) {
		args := strings.Fields(k.command)
		for _, t := range batch {
			args = append(args, t.Ref)
		}
		result := e.run(ctx, args...)
		k.slow = k.slow || result.KilledBy == dockerexec.Timeout
		for _, t := range batch {
			t.present, t.failure = false, nil
			if result.Code != 0 && !slices.Contains(strings.Fields(string(result.Stdout)), t.Ref) {
				f := sandbox.NewFailure(k.removeOp, t.Ref, result.Code, about(t.Ref, result.Message()))
				t.present, t.failure = true, &f
			}
		}
	}
}

// about picks the lines on ref from a batch's stderr, or else takes it all.
func about(ref, message string) string {
	lines := slices.Collect(strings.Lines(message))
	own := slices.DeleteFunc(lines, func(line string) bool { return !strings.Contains(line, ref) })
	return cmp.Or(strings.Join(own, ""), message)
}

// inTransit reports whether a container is half made or half removed. The
// engine lists such a one, yet will not remove it.
func (s *sweep) inTransit() bool {
	return slices.ContainsFunc(s.containers.targets, func(t *target) bool {
		return t.present && (t.failure == nil ||
			containsAny(t.failure.Message, inProgress, "no such container", "device or resource busy"))
	})
}

func (s *sweep) report() sandbox.Teardown {
	t := sandbox.Teardown{KeptVolumes: s.kept, Failures: s.failures}
	hadContainer := make(map[string]bool)
	tally := func(k kind, removed, remaining *[]string) {
		for _, target := range k.targets {
			if target.failure != nil {
				t.Failures = append(t.Failures, *target.failure)
			}
			switch {
			case target.present && !s.DryRun:
				*remaining = append(*remaining, target.Ref)
			case target.Role != RoleAnonymous || !hadContainer[target.Sandbox]:
				*removed = append(*removed, target.Ref)
			}
		}
	}
	for _, c := range s.containers.targets {
		hadContainer[c.Sandbox] = true
	}
	tally(s.containers, &t.RemovedContainers, &t.RemainingContainers)
	tally(s.volumes, &t.RemovedVolumes, &t.RemainingVolumes)
	return t
}

// Failure describes a step of a teardown that ended in err.
func Failure(op, ref string, err error) sandbox.Failure {
	var call *dockerexec.Error
	if errors.As(err, &call) {
		return sandbox.NewFailure(op, ref, call.Code, call.Message())
	}
	return sandbox.NewFailure(op, ref, 1, err.Error())
}
