package docker

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/guest/wire"
	"github.com/sandbox/sandbox/internal/provider/provision"
	"github.com/sandbox/sandbox/internal/provider/provision/kept"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/shell"
	"github.com/sandbox/sandbox/mounts"
)

//go:embed swap.sh
var swapScript string

// A swap is a creation on the volumes of a box that exists.
type swap struct {
	*creation
	was parts
	old container.Info
}

func (p *Provider) beginSwap(ctx context.Context, id, caFile string, progress sandbox.Progress) (s swap, err error) {
	if s.was, s.old, err = p.inspect(ctx, id); err != nil {
		return s, err
	}
	s.creation, err = p.creationLike(s.was.box, id, caFile, progress)
	s.made.ContainerID, s.made.Image, s.made.VolumeName = s.old.ID, s.old.Image, s.old.VolumeAt(sandbox.RepoDir)
	s.expires = s.was.box.ExpiresAt()
	return s, err
}

// takeOver stops the old box, and starts a new one with env. Either endSwap or restoreOldBox follows.
func (s swap) takeOver(ctx context.Context, env []string) error {
	for _, m := range s.old.Mounts {
		hasSnapshot := m.Destination == wire.InitDir && s.old.Config.Labels[container.LabelSnapshot] != ""
		isLayer := path.Dir(m.Destination) == container.LayersDir
		if hasSnapshot || isLayer || m.Destination == sandbox.RepoDir || m.Destination == sandbox.HomeDir {
			s.volumes = append(s.volumes, mounts.Mount{
				Type: mounts.TypeVolume, Source: m.Name, Target: m.Destination, ReadOnly: isLayer, NoCopy: true,
			})
		}
	}
	spec := s.boxSpec(env)
	spec.Name, spec.Labels = s.engine.BoxName(s.id)+"-"+sandbox.NewID(sandbox.Docker), append(spec.Labels, s.forReset()...)
	if _, err := s.copyServices(ctx, s.was.services); err != nil {
		return err
	}
	// With the old one stopped, any command after a SIGKILL goes through wake, which settles the swap.
	if _, err := s.engine.Stop(ctx, s.old.ID); err != nil {
		return err
	}
	if err := s.createBox(ctx, spec); err != nil {
		return err
	}
	return s.start(ctx)
}

// forReset are the labels by which a reset goes back to the sandbox's first box.
func (s swap) forReset() []string {
	old := s.old.Config.Labels
	if old[container.LabelSnapshot] == "" {
		return nil
	}
	env, _ := json.Marshal(s.old.EnvWithoutProxies()) // strings always encode
	return []string{
		container.LabelSnapshot + "=1",
		container.LabelFirstImage + "=" + cmp.Or(old[container.LabelFirstImage], s.old.Image),
		container.LabelFirstEnv + "=" + cmp.Or(old[container.LabelFirstEnv], string(env)),
	}
}

// replace is a whole swap, which leaves the files as they are.
func (s swap) replace(ctx context.Context, env []string) error {
	if err := s.takeOver(ctx, env); err != nil {
		return s.undo(ctx, err)
	}
	return s.provider.endSwap(ctx, s.id, s.old.ID, true)
}

// undo follows a failure. An expired box stays stopped.
func (s swap) undo(ctx context.Context, failure error) error {
	if err := s.restoreOldBox(ctx); !errors.Is(err, errExpired) {
		return errors.Join(failure, err)
	}
	return failure
}

// restoreOldBox removes what takeOver made, and starts the old box again with its services.
func (s swap) restoreOldBox(ctx context.Context) error {
	err := s.provider.endSwap(ctx, s.id, s.old.ID, false)
	if err == nil {
		_, err = s.provider.wakeLocked(context.WithoutCancel(ctx), s.id)
	}
	return err
}

// apply gives the box the dependencies of the image. A container cannot change
// its image, so for a new one another container takes over the volumes.
func (s *syncing) apply(ctx context.Context, newImage bool) (err error) {
	unedited, err := s.uneditedScript(ctx)
	if err != nil {
		return err
	}
	if newImage {
		// Asking first spares the box's processes, if the answer is no.
		if err := s.run(ctx, unedited, nil); err != nil {
			return err
		}
		defer s.provider.lock(ctx, s.id)()
		err = s.takeOver(ctx, s.freshEnv())
	}
	if err == nil {
		err = s.run(ctx, unedited, nil)
	}
	if err != nil {
		return errors.Join(err, s.restoreOldBox(ctx))
	}
	if err := s.replaceFiles(ctx); err != nil {
		return errors.Join(err, s.restoreFiles(context.WithoutCancel(ctx)), s.restoreOldBox(ctx))
	}
	if newImage {
		err = s.provider.endSwap(ctx, s.id, s.old.ID, true)
	}
	return errors.Join(err, s.run(context.WithoutCancel(ctx), "remove $aside", nil))
}

// run runs commands beside the functions of swap.sh. What the guest has left on PATH may be the very damage.
func (s *syncing) run(ctx context.Context, commands string, stdin io.Reader) error {
	_, err := s.box().Shell.Run(ctx, provision.Script{
		Text: provision.SystemPath + swapScript + commands, Stdin: stdin, Log: &text.Log{OnLine: s.plan.Progress.Line},
	})
	if failed := new(provision.ExitError); errors.As(err, &failed) && failed.Code == editedCode {
		err = fmt.Errorf("%s was edited during the install, so the box's files are left as they are", failed.Log)
		return sandbox.WithHint(err, "run the command again")
	}
	return err
}

// editedCode is the exit code of swap.sh for a file that has changed since it was read.
const editedCode = 93

func digest(data []byte) string {
	if data == nil {
		return "absent"
	}
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// uneditedScript fails if a manifest has changed since the install read it.
func (s *syncing) uneditedScript(ctx context.Context) (string, error) {
	var script strings.Builder
	for _, e := range s.edits {
		fmt.Fprintln(&script, shell.Join("unedited", e.file, digest(e.old)))
	}
	var others []string
	for _, f := range s.deps.Manifests {
		if !slices.ContainsFunc(s.edits, func(e edit) bool { return e.file == f.Path }) {
			others = append(others, f.Path)
		}
	}
	files, err := s.tree.Read(ctx, others)
	for _, f := range files {
		if !f.Link {
			fmt.Fprintln(&script, shell.Join("unedited", f.Path, digest(f.Data)))
		}
	}
	return script.String(), err
}

// replaceFiles writes the manifests, copies the dependencies and builds the repository's own packages.
func (s *syncing) replaceFiles(ctx context.Context) error {
	s.plan.Progress.Phase("Copying the dependencies")
	if err := s.run(ctx, "put_aside", nil); err != nil {
		return fmt.Errorf("putting the old dependencies aside: %w", err)
	}
	for i, e := range s.edits {
		rewrite := shell.Join("rewrite", e.file, digest(e.old), digest(e.now), strconv.Itoa(i))
		if err := s.run(ctx, rewrite, bytes.NewReader(e.now)); err != nil {
			return fmt.Errorf("writing %s: %w", e.file, err)
		}
	}
	link := "unpack_again " + shell.Join(s.deps.Unpacked...) + "\n" + provision.LinkScript(s.deps)
	if err := s.run(ctx, link, nil); err != nil {
		return fmt.Errorf("copying the dependencies: %w", err)
	}
	if err := s.box().Build(ctx, s.old.ID != s.made.ContainerID, ""); err != nil {
		return err
	}
	ready := kept.RecordManifests(s.deps) + "echo " + s.made.ContainerID + " >" + readyFile
	return s.run(context.WithoutCancel(ctx), ready, nil)
}

// restoreFiles reverses replaceFiles. Starting the box again ends what a cancel left running in it.
func (s *syncing) restoreFiles(ctx context.Context) error {
	if _, err := s.engine.Stop(ctx, s.made.ContainerID); err != nil {
		return err
	}
	if err := s.engine.Start(ctx, s.made.ContainerID); err != nil {
		return err
	}
	return s.run(ctx, "put_back", nil)
}
