package image

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/image/hostbase"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/nixpacks"
	"github.com/sandbox/sandbox/internal/text"
)

// Description is what a create of a repository would do. No list is nil.
type Description struct {
	Builder  sandbox.Builder
	Stacks   []string
	Runtimes []stack.Runtime
	Origin   Origin
	Base     string
	Install  []stack.Step
	Files    []string // in the key
	// Image is empty until the base is pulled, since its content is in the key.
	Image string
	Hit   bool
	Notes []string
	// Tests are expected to run, and SpareTests only for what those leave.
	Tests, SpareTests []stack.Suite
	// Packages are system packages, and Services the images that a test would start.
	Packages []string
	Services []string
}

// Describe plans as Ensure does. It pulls, builds and installs nothing.
func (s *Store) Describe(ctx context.Context, req Request) (d Description, err error) {
	err = s.withRecipe(ctx, req, func(r recipe) error {
		d, err = s.describe(ctx, req, r)
		return err
	})
	return d, err
}

func (s *Store) describe(ctx context.Context, req Request, r recipe) (Description, error) {
	b, err := s.resolveWithoutPull(ctx, r.want)
	if err != nil {
		return Description{}, err
	}
	d := Description{
		Builder: r.builder, Stacks: notNil(r.stacks), Runtimes: notNil(r.plan.Runtimes), Install: notNil(r.plan.Install),
		Origin: b.origin, Base: strings.Join(b.sources, " + "), Files: []string{}, Notes: notNil(slices.Concat(r.plan.Notes, r.warnings, b.warnings)),
	}
	d.Tests, d.SpareTests = r.plan.Expected()
	d.Packages, d.Services = text.AppendNew(notNil(req.Settings.Apt), r.plan.Packages...), []string{}
	for _, service := range r.plan.Services {
		d.Services = append(d.Services, service.Image)
	}
	if b.origin == Host {
		d.Base = b.tag
	}
	for _, input := range r.plan.Inputs {
		d.Files = append(d.Files, input.Path)
	}
	slices.Sort(d.Files)
	switch {
	case b.identity == "" && r.want.toolchain != nil:
		outcome := "a create fails"
		if r.hasFallback {
			outcome = "the built-in planner is used"
		}
		d.Notes = append(d.Notes, fmt.Sprintf("nixpacks' build image has yet to be pulled, and no host base can stand in for it: if the pull fails, %s", outcome))
		return d, nil
	case b.identity == "":
		d.Notes = append(d.Notes, "the base image has yet to be pulled")
		return d, nil
	}
	k, err := r.key(req, b.identity, s.engine.Namespace)
	if err != nil {
		return Description{}, err
	}
	image, _, err := s.inspect(ctx, k.tag)
	if d.Image, d.Hit = k.tag, k.matches(image) && !req.Rebuild; err != nil || d.Hit {
		return d, err
	}
	return d, s.failedLately(req, r, k)
}

func notNil[T any](list []T) []T { return append([]T{}, list...) }

// Status says in one line where a create would get its base image. It reaches no
// registry. Its error, which has a hint, means that no create
// could get a base.
func (s *Store) Status(ctx context.Context) (string, error) {
	if s.mode == Pulled {
		return "official images, because CA_SANDBOX_BASE=pull", nil
	}
	_, hostErr := s.fromHost(want{onlyGit: true})
	if hostErr == nil {
		hostErr = s.checkArchitecture(ctx)
	}
	toolchains := hostbase.Versions(s.engine.Env)
	programs := fmt.Sprintf("this machine's programs (%s)", strings.Join(append([]string{"git"}, toolchains...), ", "))
	switch reason := s.recall(anyImage); {
	case s.mode == Host:
		return programs + ", because CA_SANDBOX_BASE=host", hostErr
	case reason != "" && hostErr != nil:
		return "", errors.Join(errors.New(reason), hostErr)
	case reason != "":
		return programs + ", because we " + reason, nil
	case hostErr != nil:
		return "official images, with no fallback: " + hostErr.Error(), nil
	}
	return "official images, or if a pull fails " + programs, nil
}

// HasBuildImage reports whether nixpacks' build image is on the engine. It
// reaches no registry. Its error means that a create would not pull it either.
func (s *Store) HasBuildImage(ctx context.Context, toolchain nixpacks.Toolchain) (bool, error) {
	b, err := s.resolveWithoutPull(ctx, wantNixpacks(toolchain))
	return err == nil && b.identity != "", err
}
