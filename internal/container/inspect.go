package container

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// Info is what we read of `docker inspect`.
type Info struct {
	ID    string `json:"Id"`
	Image string
	State struct {
		Status    string
		Running   bool
		OOMKilled bool
		ExitCode  int
	}
	ExecIDs []string
	Config  struct {
		User  string
		Image string
		Env   []string
		// Entrypoint and Cmd together are the first process.
		Entrypoint, Cmd []string
		Labels          map[string]string
	}
	HostConfig struct {
		Binds, CapAdd, CapDrop, SecurityOpt, VolumesFrom   []string
		Devices                                            []struct{ PathOnHost string }
		Privileged, ReadonlyRootfs                         bool
		NetworkMode, PidMode, IpcMode, UTSMode, UsernsMode string
		Runtime                                            string
		Memory, NanoCpus, PidsLimit                        int64
	}
	Mounts          []Mounted
	NetworkSettings struct {
		Networks map[string]struct{}
	}
}

// Mounted is one of a container's mounts.
type Mounted struct {
	Type, Name, Source, Destination string
}

// Inspect describes one container.
func (e *Engine) Inspect(ctx context.Context, ref string) (Info, error) {
	result := e.run(ctx, "inspect", "--type", "container", ref)
	if err := result.Err(); err != nil {
		return Info{}, err
	}
	var infos []Info
	if err := json.Unmarshal(result.Stdout, &infos); err != nil || len(infos) != 1 {
		return Info{}, fmt.Errorf("docker inspect did not describe container %s", ref)
	}
	return infos[0], nil
}

// VolumeAt names the volume that is mounted at dir, if one is.
func (i Info) VolumeAt(dir string) string {
	for _, m := range i.Mounts {
		if m.Destination == dir && m.Type == "volume" {
			return m.Name
		}
	}
	return ""
}

// Offline reports whether the container is on no network.
func (i Info) Offline() bool {
	for name := range i.NetworkSettings.Networks {
		if name != "none" {
			return false
		}
	}
	return i.HostConfig.NetworkMode == "none"
}

// gate refuses a container that came out weaker than we asked, as a wrapper
// around docker or a plugin in the engine can make it.
func (i Info) gate(spec Spec) error {
	var faults []string
	note := func(broken bool, fault string) {
		if broken {
			faults = append(faults, fault)
		}
	}
	host := i.HostConfig
	bind, socket := len(host.Binds)+len(host.VolumesFrom) > 0, false
	for _, m := range i.Mounts {
		bind = bind || m.Type != "volume" && m.Type != "tmpfs"
		socket = socket || strings.HasSuffix(m.Source, "docker.sock") || strings.HasSuffix(m.Destination, "docker.sock")
	}
	hasOption := func(part string) bool {
		return slices.ContainsFunc(host.SecurityOpt, func(option string) bool { return strings.Contains(option, part) })
	}
	for _, m := range spec.Mounts {
		for _, layer := range m.Layers() {
			isThere := func(m Mounted) bool { return m.Name == layer.Volume && m.Source == layer.Dir }
			note(!slices.ContainsFunc(i.Mounts, isThere), "an overlay of a folder that is not its volume "+layer.Volume)
		}
	}
	note(bind, "a bind mount")
	note(socket, "the docker socket")
	note(host.Privileged, "privileged mode")
	note(len(host.CapAdd) > 0 || !slices.Contains(host.CapDrop, "ALL"), "capabilities")
	note(len(host.Devices) > 0, "a host device")
	note(!hasOption("no-new-privileges") || hasOption("false") || hasOption("unconfined"), "weakened security options")
	namespaces := []string{host.NetworkMode, host.PidMode, host.IpcMode, host.UTSMode, host.UsernsMode}
	note(slices.Contains(namespaces, "host"), "a host namespace")
	note(!host.ReadonlyRootfs, "a writable root")
	note(i.Config.User != spec.user(), "another user than "+spec.user())
	if spec.Beside != "" {
		note(host.NetworkMode != spec.neighbour() || host.PidMode != spec.neighbour() || len(i.NetworkSettings.Networks) > 0,
			"other namespaces than its box's")
	} else {
		note(!spec.Online && !i.Offline(), "a network")
	}
	note(spec.Runtime != "" && host.Runtime != spec.Runtime, "another runtime than "+spec.Runtime)
	if len(faults) == 0 {
		return nil
	}
	return sandbox.WithHint(fmt.Errorf("refusing to start a container that has %s", strings.Join(faults, ", ")),
		"we did not ask for that: look for a wrapper around `docker`, or a plugin in the engine")
}

// unenforced names the limits that do not hold. An engine drops those that the kernel
// lacks, but a rootless one with no cgroups records them all and applies none.
func (i Info) unenforced(engine dockerexec.Engine) (warnings []string) {
	for _, limit := range []struct {
		name     string
		value    int64
		possible bool
	}{
		{"memory", i.HostConfig.Memory, engine.MemoryLimit},
		{"CPU", i.HostConfig.NanoCpus, engine.CPULimit},
		{"process", i.HostConfig.PidsLimit, engine.PidsLimit},
	} {
		if limit.value <= 0 || !limit.possible {
			warnings = append(warnings, "this engine cannot enforce the "+limit.name+" limit; see `sandbox doctor`")
		}
	}
	if !engine.Seccomp {
		warnings = append(warnings,
			"this engine applies no seccomp profile, so a box can make any system call; see `sandbox doctor`")
	}
	return warnings
}
