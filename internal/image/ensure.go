package image

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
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
	err = s.withRecipe(ctx, req, func(r recipe) error {
		built, err = s.ensure(ctx, req, r)
		return err
	})
	return built, err
}

func (s *Store) ensure(ctx context.Context, req Request, r recipe) (Built, error) {
	b, k, image, err := s.lookUp(ctx, req, r)
	if err != nil {
		return Built{}, err
	}
	made := false
	if !k.matches(image) || req.Rebuild {
		if image, made, err = s.build(ctx, req, r, b, k); err != nil {
			return Built{}, err
		}
	}
	var notes []string
	_ = json.Unmarshal([]byte(image.Config.Labels[labelNotes]), &notes) // there may be none
	if made && len(r.plan.Install) > 0 {
		notes = append(notes, req.Net.Notes()...)
	}
	if r.plan.Inputs = nil; len(r.plan.Install) > 0 {
		r.plan.Link = append([]stack.Step{restoreStep}, r.plan.Link...)
	}
	return Built{Plan: r.plan, Hit: !made, Image: Image{
		Ref: k.tag, Notes: slices.Concat(r.plan.Notes, notes), Warnings: slices.Concat(r.warnings, b.warnings),
	}}, nil
}

// build remembers a failure that auto can fall back from, so that the next
// create goes straight to the fallback's image.
func (s *Store) build(ctx context.Context, req Request, r recipe, b *base, k key) (image *imageInfo, made bool, err error) {
	if err := s.failedLately(req, r, k); err != nil {
		return nil, false, err
	}
	if r.hasFallback {
		defer func() {
			if err != nil && ctx.Err() == nil {
				s.remember(k.tag, summary(err))
			}
		}()
	}
	bottom, err := s.make(ctx, req, b)
	if err != nil {
		return nil, false, err
	}
	fresh := func(image *imageInfo) bool { return k.matches(image) && !req.Rebuild }
	return s.buildOnce(ctx, k.tag, fresh, func() error { return s.addDependencies(ctx, req, r.plan, bottom, k) })
}

func (s *Store) failedLately(req Request, r recipe, k key) error {
	if reason := s.recall(k.tag); reason != "" && r.hasFallback && !req.Rebuild {
		return errors.New(reason)
	}
	return nil
}

func (s *Store) addDependencies(ctx context.Context, req Request, plan stack.Plan, base *imageInfo, k key) error {
	env := plan.Env
	if len(plan.Path) > 0 {
		env = append(slices.Clone(env), "PATH="+strings.Join(plan.Path, ":")+":"+base.path())
	}
	commit := func(said remarks, fill func(scratch string) error) error {
		req.Progress.Phase("Making the image")
		encoded, _ := json.Marshal(said.notes) // strings always encode
		return s.derive(ctx, req.ID, base.ID, k.tag, env, s.labels(true, labelKey+"="+k.digest, labelNotes+"="+string(encoded), fmt.Sprint(labelDegraded, "=", said.degraded)), fill)
	}
	if len(plan.Install) == 0 {
		return commit(remarks{}, nil)
	}
	return s.install(ctx, req, base.ID, plan, func(installer string, said remarks) error {
		return commit(said, func(scratch string) error { return s.keep(ctx, installer, scratch, req.Net.Secrets()) })
	})
}
