package image

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/dephash"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text"
)

// A key names a dependency image. The tag also has the repository's name, which is no part of the digest.
type key struct {
	tag, digest string
	// parts has a short sum of each thing that went into the digest, by a name for people.
	parts map[string]string
}

// matches tells the image of this key from one that only shares its tag, or that
// a network fault left incomplete.
func (k key) matches(image *imageInfo) bool {
	return image != nil && image.Config.Labels[labelKey] == k.digest && image.Config.Labels[labelDegraded] != "true"
}

func shortSum(data []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(data)) }

// key is a function of all that the installer sees and is told. A namespace is
// in it so that one's prune cannot take an image from under another's create.
func (r recipe) key(req Request, baseIdentity, namespace string) (key, error) {
	const ours = "the version of sandbox"
	var toolchain strings.Builder
	k := key{parts: map[string]string{}}
	tell := func(part string, values ...string) {
		fmt.Fprintf(&toolchain, "%q=%q\n", part, values)
		k.parts[part] = shortSum(fmt.Appendf(nil, "%s%q", k.parts[part], values))
	}
	tell("the builder", r.version, namespace)
	tell(ours, container.LayersDir)
	tell("the base", baseIdentity)
	for _, pair := range r.plan.Env {
		if strings.HasPrefix(pair, stack.AsOfVariable+"=") {
			tell("the day", pair)
		} else {
			tell("the environment", pair)
		}
	}
	tell("the environment", r.plan.Path...)
	for _, step := range r.plan.Install {
		fmt.Fprintf(&toolchain, "%q\n", step.Script)
		tell("the install's commands", step.Dir, strings.ReplaceAll(step.Script, r.plan.AsOf, "")) // the day is told above
	}
	if len(r.plan.Install) > 0 {
		tell(ours, baitScript, beforeScript, afterScript, restoreScript)
		tell("the guard", fmt.Sprint(req.Settings.Guard))
	}
	for _, a := range r.additions(req) {
		tell("the system packages and tools", a.script)
	}
	files := make([]dephash.File, len(r.plan.Inputs))
	for i, input := range r.plan.Inputs {
		files[i] = dephash.File{Path: input.Path, Data: input.Data}
		part := input.Path
		if input.IsOurScript() {
			part = ours
		} else if strings.HasPrefix(part, stack.OwnDir+"/") {
			part = "the requirements that were found"
		}
		tell(part, shortSum(input.Data), fmt.Sprint(input.Executable))
	}
	digest, err := dephash.Digest(files, toolchain.String())
	if err != nil {
		return key{}, err
	}
	k.tag, k.digest = dephash.Tag(req.Repo, digest[:dephash.SumLength]), digest
	return k, nil
}

// twin returns the key's image, if a repository of another name has had it made.
func (s *Store) twin(ctx context.Context, k key) (*imageInfo, error) {
	// A user's own image, made from ours, has the label too.
	pattern := "reference=" + depsRepository + ":*-" + k.digest[:dephash.SumLength]
	listing, err := s.engine.Docker.Output(ctx, listImages(pattern)...)
	ids := strings.Fields(listing)
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	_, found, err := s.inspect(ctx, ids[0], ids[1:]...)
	if i := slices.IndexFunc(found, func(image imageInfo) bool { return k.matches(&image) }); i >= 0 {
		return &found[i], nil
	}
	return nil, err
}

// keysDir has the parts of the key that each source was last given an image for.
const keysDir = "keys"

func (s *Store) sourceName(req Request) string {
	return shortSum([]byte(s.engine.Namespace + " " + req.Identity))
}

func (s *Store) noteKey(req Request, k key) {
	parts, _ := json.Marshal(k.parts) // strings always encode
	state.Note(s.engine.Env, parts, keysDir, s.sourceName(req))
}

// whyMissed sets a key that has no image against that of the source's last create.
func (s *Store) whyMissed(req Request, k key, tagged *imageInfo) string {
	var last map[string]string
	noted, _ := state.ReadNote(s.engine.Env, keysDir, s.sourceName(req))
	switch {
	case req.Rebuild:
		return "--rebuild was given"
	case tagged != nil && tagged.Config.Labels[labelDegraded] == "true":
		return "a network fault left the last install incomplete"
	case json.Unmarshal(noted, &last) != nil || last == nil:
		return "no box has been made from this source"
	}
	var changed []string
	for _, part := range text.AppendNew(slices.Sorted(maps.Keys(k.parts)), slices.Sorted(maps.Keys(last))...) {
		if k.parts[part] != last[part] {
			changed = append(changed, part)
		}
	}
	if len(changed) == 0 {
		return "its image has been removed"
	}
	return "changed since the last create from this source: " + text.Some(changed)
}
