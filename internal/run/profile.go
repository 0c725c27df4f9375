package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/provider/local"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// DefaultImage is the image of a call that names none.
const DefaultImage = "node:" + defaultNode + "-alpine"

const defaultNode = "24"

var limits = sandbox.Limits{Memory: 256 << 20, CPUs: 1}

// Profile is what a call would get, in the form that --print-profile prints.
type Profile struct {
	Security  Security   `json:"security"`
	Container *Container `json:"container"` // nil without Docker
}

// Security is what protects the host.
type Security struct {
	DockerIsolation     bool `json:"dockerIsolation"`
	Bubblewrap          bool `json:"bubblewrap"`
	RequireSums         bool `json:"requireSums"`
	RequireConfirmation bool `json:"requireConfirmation"`
}

// Container is the container of a call.
type Container struct {
	ReadOnly    bool    `json:"readOnly"`
	Workdir     string  `json:"workdir"`
	NetworkMode string  `json:"networkMode"`
	Memory      string  `json:"memory"`
	CPUs        float64 `json:"cpus"`
	Image       string  `json:"image"`
}

// Resolve decides as Run would, and makes nothing.
func Resolve(ctx context.Context, engine *container.Engine, req Request) (Profile, error) {
	noDocker, err := detect(ctx, engine, req)
	if err != nil {
		return Profile{}, err
	}
	if noDocker == nil {
		return Profile{Security{DockerIsolation: true}, &Container{
			ReadOnly: true, Workdir: local.WorkspaceDir, NetworkMode: "none",
			Memory: fmt.Sprintf("%dm", limits.Memory>>20), CPUs: limits.CPUs, Image: cmp.Or(req.Image, DefaultImage),
		}}, nil
	}
	if _, err := local.New(engine.Env, engine.Namespace); err != nil {
		return Profile{}, errors.Join(noDocker, err)
	}
	confined := announceFallback(ctx, engine.Env, req, noDocker)
	return Profile{Security: Security{Bubblewrap: confined, RequireSums: true, RequireConfirmation: !req.Yes}}, context.Cause(ctx)
}
