package mounts

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/dockerexec"
)

// A Store is where an engine keeps its volumes. Only Locate makes one, so no caller can put a path in an overlay.
type Store struct{ dir string }

// The kernel's options, and docker's, give a meaning to most other characters.
var plainPath = regexp.MustCompile(`^(/[\w.@+-]+)+$`)

// Locate asks an engine where it keeps a volume, and so all the others.
func Locate(ctx context.Context, docker *dockerexec.Docker, volume string) (Store, error) {
	if !volumeName.MatchString(volume) {
		return Store{}, fmt.Errorf("%q is not a volume's name", volume)
	}
	at, err := docker.Output(ctx, "volume", "inspect", "--format", "{{.Mountpoint}}", volume)
	if err != nil {
		return Store{}, err
	}
	dir, ok := strings.CutSuffix(at, "/"+volume+"/_data")
	if !ok || !plainPath.MatchString(dir) {
		return Store{}, fmt.Errorf("an overlay cannot name the folder in which this engine keeps a volume, %q", at)
	}
	return Store{dir}, nil
}

type overlay struct {
	Store
	lower, upper, work string
}

// Overlay mounts a new anonymous volume that shows the files of lower, and keeps its changes in upper. The kernel
// needs work for itself. The container must mount all three as well: the engine cannot see that an overlay
// uses them, and would let them be removed. It names only their roots, which nothing in a container can replace.
func (s Store) Overlay(lower, upper, work, target string) Mount {
	return Mount{Type: TypeVolume, Target: target, NoCopy: true, overlay: overlay{s, lower, upper, work}}
}

// A Layer is one of an overlay's volumes, and the engine's folder that it is taken to be in.
type Layer struct{ Volume, Dir string }

// Layers returns the lower, the upper and the work of an overlay, and none of another mount.
func (m Mount) Layers() (layers []Layer) {
	if o := m.overlay; o != (overlay{}) {
		for _, volume := range []string{o.lower, o.upper, o.work} {
			layers = append(layers, Layer{volume, o.dir + "/" + volume + "/_data"})
		}
	}
	return layers
}

func (m Mount) overlayFault(all []Mount) string {
	for _, layer := range m.Layers() {
		switch {
		case m.overlay.dir == "" || m.Source != "" || m.Type != TypeVolume:
			return "an overlay is an anonymous volume from a Store that Locate has made"
		case !volumeName.MatchString(layer.Volume) || !strings.HasPrefix(layer.Volume, "ca-sbx-"):
			return "an overlay is only of our own volumes"
		case !slices.ContainsFunc(all, func(other Mount) bool { return other.Source == layer.Volume }):
			return "the container does not mount the overlay's volume " + layer.Volume
		}
	}
	return ""
}

// overlayFields let a folder of the lower layer be renamed, and have a changed file copied up whole.
func (m Mount) overlayFields() []string {
	layers := m.Layers()
	if layers == nil {
		return nil
	}
	return []string{"volume-driver=local", "volume-opt=type=overlay", "volume-opt=device=overlay",
		fmt.Sprintf(`"volume-opt=o=nosuid,nodev,redirect_dir=on,metacopy=off,index=off,lowerdir=%s,upperdir=%s,workdir=%s"`,
			layers[0].Dir, layers[1].Dir, layers[2].Dir)}
}
