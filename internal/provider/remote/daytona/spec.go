package daytona

import (
	"math"

	"github.com/sandbox/sandbox/internal/provider/provision"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

const (
	idleMinutes = 15 // until the service stops a sandbox; the next use starts it
	neverDelete = -1
	gigabyte    = 1 << 30
)

// imageRef admits nothing that a Dockerfile would read as more than a name.
var imageRef = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9._:/@-]*$`)

// A spec is the body of a create.
type spec struct {
	Name               string            `json:"name"`
	Labels             map[string]string `json:"labels"`
	Target             string            `json:"target,omitempty"`
	Snapshot           string            `json:"snapshot,omitempty"`
	BuildInfo          buildInfo         `json:"buildInfo,omitzero"`
	CPU                int               `json:"cpu,omitempty"`
	Memory             int64             `json:"memory,omitempty"`
	NetworkBlockAll    bool              `json:"networkBlockAll"`
	AutoStopInterval   int               `json:"autoStopInterval"`
	AutoDeleteInterval int               `json:"autoDeleteInterval"` // 0 deletes it when it stops
	TTLMinutes         int               `json:"ttlMinutes,omitempty"`
}

type buildInfo struct {
	DockerfileContent string `json:"dockerfileContent"`
}

// newSpec refuses what the service cannot enforce exactly.
func newSpec(plan provision.Plan) (spec, error) {
	supported := []string{"--net clone-then-cut", "--setup", "--memory", "--cpus", "--image", "--snapshot", "--name"}
	if err := plan.Admit(sandbox.Daytona, supported...); err != nil {
		return spec{}, err
	}
	limits, refused := plan.Limits, ""
	switch {
	case plan.Image != "" && plan.Snapshot != "":
		return spec{}, sandbox.Usagef("--image and --snapshot cannot be used together")
	case plan.Image != "" && !imageRef().MatchString(plan.Image):
		return spec{}, sandbox.Usagef("--image %q is not an image reference", plan.Image)
	case plan.Image == "" && limits != (sandbox.Limits{}):
		refused = "--memory or --cpus without --image, since a snapshot has its own"
	case limits.Memory%gigabyte != 0 || limits.CPUs != math.Trunc(limits.CPUs):
		refused = "a fraction of a gigabyte or of a CPU"
	}
	if refused != "" {
		return spec{}, sandbox.Unsupported(sandbox.Daytona, refused)
	}
	s := spec{
		Snapshot: plan.Snapshot, CPU: int(limits.CPUs), Memory: limits.Memory / gigabyte,
		NetworkBlockAll: plan.Setup == "" && !plan.Install, AutoStopInterval: idleMinutes, AutoDeleteInterval: neverDelete,
	}
	if plan.Image != "" {
		s.BuildInfo.DockerfileContent = "FROM " + plan.Image + "\n"
	}
	return s, nil
}
