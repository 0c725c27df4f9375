package dockerexec

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os/exec"
	"slices"
	"strings"
	"time"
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

	// Seccomp is set if containers get a seccomp profile.
	Seccomp bool `json:"-"`
	// Snap is set for the snap of Docker where AppArmor confines it.
	Snap bool `json:"-"`
}

// Problem is a reason that Docker cannot be used.
type Problem int

// The problems that Detect tells apart.
const (
	NotInstalled Problem = iota + 1
	NotRunning
	NoPermission
	NotLinux
	NotDocker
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
	case NotDocker:
		return "install Docker Engine, which can also run rootless, or pass --provider local"
	}
	return "start Docker, or check DOCKER_HOST and `docker context ls`"
}

// outageMemory is how long a failed detection stands, so that the callers who
// meet one outage together do not each wait for the engine in turn.
const outageMemory = time.Second

// A detection is what one `docker info` found.
type detection struct {
	engine Engine
	err    error
	ended  time.Time
}

// Detect asks the engine about itself. Later calls get the same answer until
// a call finds the engine gone; a failure stands for a second. Its error is an
// *UnavailableError, unless ctx ended first, which is not remembered.
func (d *Docker) Detect(ctx context.Context) (Engine, error) {
	call := Command{Args: []string{"info", "--format", "{{json .}}"}}
	d.ready.Do(func() { d.turn = make(chan struct{}, 1) })
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return Engine{}, Result{program: d.Path, args: call.Args}.killed(interruption(ctx)).Err()
	}
	if last := d.detected.Load(); last != nil && (last.err == nil || time.Since(last.ended) <= outageMemory) {
		return last.engine, last.err
	}
	result := d.Run(ctx, call)
	if result.KilledBy != "" && ctx.Err() != nil {
		return Engine{}, result.Err()
	}
	engine, err := classify(result)
	d.detected.Store(&detection{engine, err, time.Now()})
	return engine, err
}

// lostEngine reports whether a call failed for want of a client or an engine.
// A guest can imitate that, which costs one more `docker info`.
func lostEngine(result Result) bool {
	return result.LaunchErr != nil || result.Code != 0 && slices.ContainsFunc(
		[]string{"Cannot connect to the Docker daemon", "error during connect", "failed to connect to the docker API",
			"while trying to connect"},
		func(said string) bool { return bytes.Contains(result.Stderr, []byte(said)) })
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
		ServerErrors    []string // older clients report these and exit 0
		SecurityOptions []string
		DockerRootDir   string
		Host            struct{ BuildahVersion string }
	}
	parsed := json.Unmarshal(result.Stdout, &info) == nil
	if info.Host.BuildahVersion != "" {
		return Engine{}, &UnavailableError{
			NotDocker, "`docker` is Podman, which cannot label an anonymous volume, so a cleanup could not be verified",
		}
	}
	if result.Code != 0 || !parsed || info.OS == "" {
		said := cmp.Or(strings.Join(info.ServerErrors, " "), result.Message(), "docker info named no engine")
		said = strings.Join(strings.Fields(said), " ")
		if lower := strings.ToLower(said); strings.Contains(lower, "permission denied") ||
			strings.Contains(lower, "access is denied") {
			return Engine{}, &UnavailableError{NoPermission, "no permission to use the engine (" + said + ")"}
		}
		return Engine{}, &UnavailableError{NotRunning, "the engine is not running (" + said + ")"}
	}
	if info.OS != "linux" {
		return Engine{}, &UnavailableError{NotLinux, "the engine serves " + info.OS + " containers, not Linux ones"}
	}
	info.Arch = cmp.Or(goArch[info.Arch], info.Arch)
	for _, option := range info.SecurityOptions {
		info.Seccomp = info.Seccomp ||
			strings.HasPrefix(option, "name=seccomp") && !strings.HasSuffix(option, "profile=unconfined")
		info.Snap = info.Snap ||
			strings.HasPrefix(option, "name=apparmor") && strings.HasPrefix(info.DockerRootDir, "/var/snap/docker/")
	}
	return info.Engine, nil
}

// goArch has the machines that Go spells in its own way.
var goArch = map[string]string{
	"x86_64": "amd64", "aarch64": "arm64", "armv6l": "arm", "armv7l": "arm", "i386": "386", "i686": "386",
}
