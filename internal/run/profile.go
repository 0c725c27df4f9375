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

// Profile is what would protect the host in a Run.
type Profile struct {
	Security struct {
		DockerIsolation     bool `json:"dockerIsolation"`
		Bubblewrap          bool `json:"bubblewrap"`
		RequireSums         bool `json:"requireSums"`
		RequireConfirmation bool `json:"requireConfirmation"`
	} `json:"security"`
	Container *ContainerProfile `json:"container"` // nil without Docker
}

// ContainerProfile is the container of a Run.
type ContainerProfile struct {
	ReadOnly    bool    `json:"readOnly"`
	Workdir     string  `json:"workdir"`
	NetworkMode string  `json:"networkMode"`
	Memory      string  `json:"memory"`
	CPUs        float64 `json:"cpus"`
	Image       string  `json:"image"`
}

// Resolve decides as Run would, and makes nothing.
func Resolve(ctx context.Context, engine *container.Engine, req Request) (p Profile, err error) {
	noDocker, err := detect(ctx, engine, req)
	if err != nil {
		return p, err
	}
	if noDocker == nil {
		p.Security.DockerIsolation = true
		p.Container = &ContainerProfile{
			ReadOnly: true, Workdir: local.WorkspaceDir, NetworkMode: "none",
			Memory: fmt.Sprintf("%dm", limits.Memory>>20), CPUs: limits.CPUs, Image: cmp.Or(req.Image, DefaultImage),
		}
		return p, nil
	}
	if _, err := local.New(engine.Env, engine.Namespace); err != nil {
		return p, errors.Join(noDocker, err)
	}
	p.Security.Bubblewrap = announceFallback(ctx, engine.Env, req, noDocker)
	p.Security.RequireSums, p.Security.RequireConfirmation = true, !req.Confirmed
	return p, context.Cause(ctx)
}
