package container

import (
	"context"
	"errors"
	"path"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/guest/wire"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/mounts"
)

// LayersDir is where a box mounts the volumes of its overlays, read-only. That keeps `docker volume prune`
// from them for exactly as long as the box exists.
const LayersDir = "/run/sandbox-layers"

// A Tree is one of the two folders of a box that a guest can keep files in.
type Tree struct{ Name, Dir string }

// Trees are the repository and HOME.
var Trees = [2]Tree{{wire.RepoRoot, sandbox.RepoDir}, {wire.HomeRoot, sandbox.HomeDir}}

// SharedDir is where a box has the tree's lower layer.
func (t Tree) SharedDir() string { return path.Join(LayersDir, t.Name+"-shared") }

// OwnDir is where a box has the tree's upper layer. The image must have it as an empty folder
// of the guest's: the engine gives a new volume its owner, and the kernel gives the overlay the same.
func (t Tree) OwnDir() string { return path.Join(LayersDir, t.Name) }

// Shared names the lower layers of the Trees, which no box can write.
type Shared [2]string

// Shared returns the lower layers of a box, if it is on overlays.
func (i Info) Shared() (shared Shared, ok bool) {
	for n, tree := range Trees {
		shared[n] = i.VolumeAt(tree.SharedDir())
	}
	return shared, shared[0] != "" && shared[1] != ""
}

// SharedLabel is on each shared layer, which belongs to no sandbox.
func (e *Engine) SharedLabel() string { return LabelShared + "=" + e.Namespace }

// Overlays returns the mounts of a new box whose Trees lie on shared. Its source volume takes the repository's changes.
func (e *Engine) Overlays(id string, store mounts.Store, shared Shared) (all []mounts.Mount) {
	own := e.labels(id, RoleAnonymous)
	for n, tree := range Trees {
		name := VolumeName(id) + "-" + tree.Name
		lower := mounts.Mount{Source: shared[n], Target: tree.SharedDir(), NoCopy: true, Labels: []string{e.SharedLabel()}}
		upper := mounts.Mount{Source: name, Target: tree.OwnDir(), Labels: own}
		work := mounts.Mount{Source: name + "-work", Target: tree.OwnDir() + "-work", NoCopy: true, Labels: own}
		if tree.Dir == sandbox.RepoDir {
			upper.Source, upper.Labels = VolumeName(id), nil
		}
		all = append(all, store.Overlay(lower.Source, upper.Source, work.Source, tree.Dir))
		for _, layer := range []mounts.Mount{lower, upper, work} {
			layer.Type, layer.ReadOnly = mounts.TypeVolume, true
			all = append(all, layer)
		}
	}
	return all
}

// overlayTrial does to a lower folder what package managers do. A move that fell back on copying changes its inode.
const overlayTrial = `mkdir -p "$HOME/a/b" && cd /merged && was=$(stat -c %i a) &&
mv a c && [ "$(stat -c %i c)" = "$was" ] &&
rm -r c && mkdir a && [ ! -e a/b ] || { echo 'a folder in an overlay cannot be renamed or replaced' >&2; exit 1; }`

// ErrNoOverlay is an engine's refusal of an overlay, or one that does not behave as a folder should.
var ErrNoOverlay = errors.New("this engine cannot lay a box over shared files")

// TryOverlay mounts one in a container of spec, whose image has the Trees, and removes it all again.
func (e *Engine) TryOverlay(ctx context.Context, spec Spec) (err error) {
	lower, upper, work := VolumeName(spec.ID)+"-lower", VolumeName(spec.ID)+"-upper", VolumeName(spec.ID)+"-work"
	spec.Role = RoleTrial
	defer func() {
		isTrial := func(o Object) bool { return o.Role == RoleTrial }
		if left := e.Sweep(ctx, Selection{ID: spec.ID, Only: isTrial}).Err(); left != nil {
			err = left
		}
	}()
	if err := e.CreateVolume(ctx, spec.ID, RoleTrial, work); err != nil {
		return err
	}
	store, err := mounts.Locate(ctx, e.Docker, work)
	if err != nil && !errors.As(err, new(*dockerexec.Error)) {
		return errors.Join(ErrNoOverlay, err)
	} else if err != nil {
		return err
	}
	spec.Mounts = []mounts.Mount{
		mounts.Volume(lower, sandbox.HomeDir), mounts.Volume(upper, sandbox.RepoDir), mounts.Volume(work, "/overlay"),
		store.Overlay(lower, upper, work, "/merged"),
	}
	helper, err := e.CreateHelper(ctx, spec)
	if err != nil {
		return err
	}
	result := e.RunHelper(ctx, helper.ID, overlayTrial, dockerexec.Command{Timeout: time.Minute})
	if err = result.Err(); err != nil && result.KilledBy == "" {
		return errors.Join(ErrNoOverlay, err)
	} else if err != nil {
		return err
	}
	return e.CheckFinished(ctx, helper.ID)
}
