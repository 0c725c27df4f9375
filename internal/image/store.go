// Package image makes the images that sandboxes run on, and keeps them in the
// engine: bases, which hold a toolchain, and on top of those one image for each
// set of dependencies.
//
// Whatever a Store returns has a user 1000 whose home is /home/sbx, and empty
// mount points that this user owns. The containers that a Store makes carry the
// sandbox id that it is given, so that id's teardown cleans up after a failure.
package image

import (
	"cmp"
	"context"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
)

// Origin is where a base image comes from.
type Origin string

// The origins. CA_SANDBOX_BASE takes the first three.
const (
	Auto      Origin = "auto"
	Pulled    Origin = "pull"
	Host      Origin = "host"
	Named     Origin = "image"
	Nixpacked Origin = "nixpacks"
)

// A Store finds and makes images on one engine.
type Store struct {
	engine *container.Engine
	mode   Origin
}

// Image is an image that is on the engine.
type Image struct {
	Ref      string
	Notes    []string
	Warnings []string
}

// NewStore reads CA_SANDBOX_BASE. It makes no docker call.
func NewStore(engine *container.Engine) (*Store, error) {
	mode := cmp.Or(Origin(engine.Env.Get("CA_SANDBOX_BASE")), Auto)
	if mode != Auto && mode != Pulled && mode != Host {
		return nil, sandbox.Usagef("CA_SANDBOX_BASE must be one of auto, pull, host (got %q)", mode)
	}
	return &Store{engine: engine, mode: mode}, nil
}

// Git returns an image that can clone.
func (s *Store) Git(ctx context.Context, id string, progress sandbox.Progress) (Image, error) {
	return s.readyBase(ctx, id, baseSpec{sources: []string{gitImage}, hostMayStandIn: true, onlyGit: true}, progress)
}

// Named returns the image ref, made ready for uid 1000. If fallback is not nil,
// a host base with those runtimes stands in where ref cannot be pulled.
func (s *Store) Named(
	ctx context.Context, id, ref string, fallback []stack.Runtime, progress sandbox.Progress,
) (Image, error) {
	spec, err := namedBase(ref)
	if err != nil {
		return Image{}, err
	}
	spec.runtimes, spec.hostMayStandIn = fallback, fallback != nil
	return s.readyBase(ctx, id, spec, progress)
}

func (s *Store) readyBase(ctx context.Context, id string, spec baseSpec, progress sandbox.Progress) (Image, error) {
	b, err := s.resolve(ctx, spec, progress)
	if err != nil {
		return Image{}, err
	}
	_, err = s.ensureBase(ctx, Request{ID: id, Progress: progress}, b)
	return Image{Ref: b.tag, Warnings: b.warnings}, err
}
