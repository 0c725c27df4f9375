package dockerexec

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os/exec"
	"strings"
)

// Engine is what `docker info` says of the engine.
type Engine struct {
	ID      string
	Version string `json:"ServerVersion"`
	OS      string `json:"OSType"`
	Arch    string `json:"Architecture"` // spelled as GOARCH
	CPUs    int    `json:"NCPU"`
	Memory  int64  `json:"MemTotal"`

	// Which limits the engine can enforce.
	MemoryLimit bool
	SwapLimit   bool
	PidsLimit   bool
	CPULimit    bool `json:"CpuCfsQuota"`
}

// Problem is a reason that Docker cannot be used.
type Problem int

// The problems that Detect tells apart.
const (
	NotInstalled Problem = iota + 1
	NotRunning
	NoPermission
	NotLinux
)

// UnavailableError is a failed detection.
type UnavailableError struct {
	Problem Problem
	Detail  string
}

func (e *UnavailableError) Error() string { return "Docker is not available: " + e.Detail }

// Hint is the user's next step.
func (e *UnavailableError) Hint() string {
	switch e.Problem {
	case NotInstalled:
		return "install Docker, and put `docker` on your PATH"
	case NoPermission:
		return "add your user to the docker group and log in again, or use rootless Docker"
	case NotLinux:
		return "switch Docker to Linux containers"
	}
	return "start Docker, or check DOCKER_HOST and `docker context ls`"
}

type detection struct {
	engine Engine
	err    error
}

// Detect asks the engine about itself, once: later calls get the same answer.
// Its error is an *UnavailableError, unless ctx ended first, which is not
// remembered.
func (d *Docker) Detect(ctx context.Context) (Engine, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.detected == nil {
		result := d.Run(ctx, Command{Args: []string{"info", "--format", "{{json .}}"}})
		if result.KilledBy != "" && ctx.Err() != nil {
			return Engine{}, result.Err()
		}
		engine, err := classify(result)
		d.detected = &detection{engine, err}
	}
	return d.detected.engine, d.detected.err
}

func classify(result Result) (Engine, error) {
	switch err := result.LaunchErr; {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return Engine{}, &UnavailableError{NotInstalled, "the docker client is not installed"}
	case err != nil:
		return Engine{}, &UnavailableError{NotInstalled, "the docker client cannot be run: " + err.Error()}
	case result.KilledBy != "":
		return Engine{}, &UnavailableError{NotRunning, "the engine did not answer (" + result.Err().Error() + ")"}
	}

	var info struct {
		Engine
		ServerErrors []string // older clients report these and exit 0
	}
	parsed := json.Unmarshal(result.Stdout, &info) == nil
	if result.Code != 0 || !parsed || info.OS == "" {
		said := cmp.Or(strings.Join(info.ServerErrors, " "), result.Message(), "docker info named no engine")
		said = strings.Join(strings.Fields(said), " ")
		if lower := strings.ToLower(said); strings.Contains(lower, "permission denied") || strings.Contains(lower, "access is denied") {
			return Engine{}, &UnavailableError{NoPermission, "no permission to use the engine (" + said + ")"}
		}
		return Engine{}, &UnavailableError{NotRunning, "the engine is not running (" + said + ")"}
	}
	if info.OS != "linux" {
		return Engine{}, &UnavailableError{NotLinux, "the engine serves " + info.OS + " containers, not Linux ones"}
	}
	info.Arch = goArch(info.Arch)
	return info.Engine, nil
}

func goArch(machine string) string {
	switch machine {
	case "x86_64":
		return "amd64"
	case "aarch64":
		return "arm64"
	case "armv6l", "armv7l":
		return "arm"
	case "i386", "i686":
		return "386"
	}
	return machine
}
