package image

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
)

// A Server is the image of a service, made ready for uid 1000.
type Server struct {
	Image
	// Command and Ports are what the image was made to run, and the TCP ports that it declares.
	Command []string
	Ports   []int
}

func isOtherPlatform(said string) bool {
	return strings.Contains(said, "no matching manifest") || strings.Contains(said, "no match for platform")
}

// Service returns the image ref. Where that cannot be had and there are packages,
// a host base with those stands in.
func (s *Store) Service(ctx context.Context, req Request, ref string, packages []string) (Server, error) {
	spec, err := namedBase(ref)
	if err != nil {
		return Server{}, err
	}
	b, err := s.fromSources(ctx, spec)
	if err == nil && b.identity == "" {
		spec.hostMayStandIn = len(packages) > 0
		b, err = s.resolve(ctx, spec, req.Progress)
	}
	// A registry that has the image, but not for this engine, is no reason to run another server.
	if err != nil && isOtherPlatform(err.Error()) || err == nil && slices.ContainsFunc(b.warnings, isOtherPlatform) {
		return Server{}, sandbox.WithHint(fmt.Errorf("the image %s has no build for this engine's architecture", ref),
			"name a version that has one with --service")
	}
	if err != nil {
		return Server{}, err
	}
	image, err := s.ensureBase(ctx, req, b)
	if err != nil {
		return Server{}, err
	}
	if b.origin == Host {
		if image, err = s.addLayer(ctx, req, b, image, systemPackages(packages, nil)); err != nil {
			return Server{}, err
		}
		note := "the service " + ref + " is the distribution's package " + packages[0] + ", whatever its version"
		return Server{Image: Image{Ref: image.ID, Notes: []string{note}, Warnings: b.warnings}}, nil
	}
	config := b.images[0].Config
	server := Server{Image: Image{Ref: image.ID}, Command: slices.Concat(config.Entrypoint, config.Cmd)}
	for _, declared := range slices.Sorted(maps.Keys(config.ExposedPorts)) {
		if port, err := strconv.Atoi(strings.TrimSuffix(declared, "/tcp")); err == nil {
			server.Ports = append(server.Ports, port)
		}
	}
	return server, nil
}
