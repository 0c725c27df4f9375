package image

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/netconfig"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
)

// Request asks for the image of one repository.
type Request struct {
	ID       string // the sandbox that is being made
	Repo     string // the repository's name
	Identity string // where it came from, with no credential
	Commit   string
	Tree     stack.Tree
	Settings sandbox.Settings
	Rebuild  bool
	Net      netconfig.Config
	Progress sandbox.Progress
}

// Built is an image with a repository's dependencies at /deps, and with Plan's
// Env and Path in effect. Notes include the Plan's.
type Built struct {
	Image
	Plan stack.Plan // without its Inputs
	Hit  bool
}

// Ensure plans the repository's dependencies, and builds their image unless the
// engine has it.
func (s *Store) Ensure(ctx context.Context, req Request) (built Built, err error) {
	err = withRecipe(ctx, req, func(r recipe) error {
		built, err = s.ensure(ctx, req, r)
		return err
	})
	return built, err
}

func (s *Store) ensure(ctx context.Context, req Request, r recipe) (Built, error) {
	b, tag, image, err := s.lookUp(ctx, req, r)
	if err != nil {
		return Built{}, err
	}
	made := false
	if image == nil || req.Rebuild {
		if image, made, err = s.build(ctx, req, r, b, tag); err != nil {
			return Built{}, err
		}
	}
	var notes []string
	_ = json.Unmarshal([]byte(image.Config.Labels[labelNotes]), &notes) // there may be none
	if made && len(r.plan.Install) > 0 {
		notes = append(notes, req.Net.Notes()...)
	}
	r.plan.Inputs = nil
	return Built{Plan: r.plan, Hit: !made, Image: Image{
		Ref: tag, Notes: slices.Concat(r.plan.Notes, notes), Warnings: slices.Concat(r.warnings, b.warnings),
	}}, nil
}

// build remembers a failure that auto can fall back from, so that the next
// create goes straight to the fallback's image.
func (s *Store) build(ctx context.Context, req Request, r recipe, b *base, tag string) (image *imageInfo, made bool, err error) {
	if r.builder == sandbox.BuilderNixpacks && req.Settings.Builder != sandbox.BuilderNixpacks && r.plan.Runtimes != nil && len(stack.Uncovered(req.Tree)) == 0 {
		if reason := s.recall(tag); reason != "" && !req.Rebuild {
			return nil, false, errors.New(reason)
		}
		defer func() {
			if err != nil && ctx.Err() == nil {
				s.remember(tag, summary(err))
			}
		}()
	}
	bottom, err := s.make(ctx, req, b)
	if err != nil {
		return nil, false, err
	}
	fresh := func(image *imageInfo) bool { return image != nil && !req.Rebuild }
	return s.buildOnce(ctx, tag, fresh, func() error { return s.addDependencies(ctx, req, r.plan, bottom, tag) })
}

func (s *Store) addDependencies(ctx context.Context, req Request, plan stack.Plan, base *imageInfo, tag string) error {
	env := plan.Env
	if len(plan.Path) > 0 {
		env = append(slices.Clone(env), "PATH="+strings.Join(plan.Path, ":")+":"+base.path())
	}
	commit := func(notes []string, fill func(scratch string) error) error {
		req.Progress.Phase("Making the image")
		encoded, _ := json.Marshal(notes) // strings always encode
		return s.derive(ctx, req.ID, base.ID, tag, env, s.labels(true, labelNotes+"="+string(encoded)), fill)
	}
	if len(plan.Install) == 0 {
		return commit(nil, nil)
	}
	return s.install(ctx, req, base.ID, plan, func(installer string, notes []string) error {
		return commit(notes, func(scratch string) error {
			return s.copyOut(ctx, installer, sandbox.DepsDir, func(r io.Reader) error {
				return s.copyIn(ctx, scratch, "/", func(w *tar.Writer) error { return copyLayer(w, r, req.Net.Secrets()) })
			})
		})
	})
}
