package image

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/logins"
)

// exposedDir holds, in an image, the plan's Exposed files without their logins. No installer can write there.
const exposedDir = stack.SharedDir + "/exposed"

const (
	maxExposedBytes = 128 << 20
	maxShownBytes   = 4 << 20 // of one file
)

func writeExposed(w *tar.Writer, plan stack.Plan) error {
	if len(plan.Inputs)+len(plan.Packages) == 0 {
		return nil
	}
	for _, file := range plan.Exposed() {
		// A flat name: as a path, one of the repository's could mean something to a layer.
		header := tar.Header{Name: fmt.Sprintf("%s/%x", exposedDir[1:], sha256.Sum256([]byte(file.Path))), Mode: 0o644}
		if err := archive.AddFile(w, header, slices.Concat([]byte(file.Path+"\x00"), logins.Hide(file))); err != nil {
			return err
		}
	}
	return nil
}

// exposuresDir has an empty file for each set of files that an installer of this user's has been given.
const exposuresDir = "exposures"

// exposure names what a recipe lets out, and to which network. It is empty if that is nothing.
func (r recipe) exposure(req Request) string {
	if len(r.plan.Install)+len(r.plan.Packages) == 0 && r.builder != sandbox.BuilderNixpacks {
		return ""
	}
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %v", r.version, req.Settings.Guard)
	for _, file := range r.plan.Exposed() {
		fmt.Fprintf(sum, "\n%q %x", file.Path, sha256.Sum256(file.Data))
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// noteExposure outlasts the image, so that unchanged manifests are installed again with no question.
func (s *Store) noteExposure(req Request, r recipe) {
	if name := r.exposure(req); name != "" {
		state.Note(s.engine.Env, nil, exposuresDir, name) // without it the user is asked
	}
}

func (s *Store) exposedBefore(req Request, r recipe) bool {
	name := r.exposure(req)
	_, noted := state.ReadNote(s.engine.Env, exposuresDir, name)
	return name == "" || !noted.IsZero()
}

// Changes shows, as a patch, how all that plan would let out of a box differs from
// what was let out for the image that it runs on. It is empty if nothing does.
func (s *Store) Changes(ctx context.Context, id, image string, plan stack.Plan) (string, error) {
	before := map[string][]byte{}
	err := s.withScratch(ctx, id, image, func(scratch string) error {
		err := s.copyOut(ctx, scratch, exposedDir, func(r io.Reader) error {
			return archive.Each(io.LimitReader(r, maxExposedBytes), func(_ *tar.Header, content io.Reader) error {
				stored, err := io.ReadAll(content)
				if name, data, ok := bytes.Cut(stored, []byte{0}); ok {
					before[string(name)] = logins.Hide(stack.File{Path: string(name), Data: data})
				}
				return err
			})
		})
		if container.IsNoSuchPath(err) { // for an image with no record, all is new
			return nil
		}
		return err
	})
	if err != nil {
		return "", err
	}
	after := map[string][]byte{}
	for _, file := range plan.Exposed() {
		after[file.Path] = logins.Hide(file)
	}
	var patch strings.Builder
	for _, name := range slices.Sorted(maps.Keys(after)) {
		old, known := before[name]
		switch now := after[name]; {
		case bytes.Equal(old, now) && (known || strings.HasPrefix(name, stack.OwnDir)):
		case len(now) == 0 || max(len(old), len(now)) > maxShownBytes || !utf8.Valid(now) || bytes.IndexByte(now, 0) >= 0:
			fmt.Fprintf(&patch, "%q is new or has changed, and is not shown (%d bytes)\n", name, len(now))
		default:
			_, hunks, _ := bytes.Cut(diff.Diff("a/"+name, old, "b/"+name, now), []byte("\n"))
			patch.Write(hunks)
		}
	}
	return patch.String(), nil
}

// Rewrite runs a package manager's script in dir, on a box's image and with the
// plan's Inputs, and returns those of the files that it leaves.
func (s *Store) Rewrite(
	ctx context.Context, req Request, image string, plan stack.Plan, step stack.Step, files []string,
) (map[string][]byte, error) {
	made := map[string][]byte{}
	plan.Install = []stack.Step{step}
	_, project := logins.Take(plan.Inputs)
	return made, s.withInstaller(ctx, req, image, plan, stepScript(step), func(installer string, _ remarks) error {
		for _, file := range files {
			data, err := s.engine.ReadFile(ctx, installer, path.Join(sandbox.RepoDir, file), stack.MaxInputBytes)
			if err != nil && !container.IsNoSuchPath(err) {
				return err
			}
			made[file] = logins.Restore(data, project)
		}
		return nil
	})
}
