// Package service runs servers beside a box. Each shares the box's loopback and
// its processes, so it has no other network, and ends when the box stops.
package service

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/image"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/shell"
	"github.com/sandbox/sandbox/mounts"
)

const (
	// Max is the most that one box can have.
	Max = 8

	readyTimeout = 2 * time.Minute
	// labelReady holds the shell text that succeeds once the service is ready.
	labelReady = "ca.sandbox.service.ready"
	// labelReadyIn is set where that must run in the box: another image may have no shell.
	labelReadyIn = "ca.sandbox.service.ready-in-box"
)

// Spec describes a service's container, all but the box that it is beside. Its
// data is in a volume that the sandbox's id and index name.
func Spec(id string, index int, s sandbox.Service, server image.Server) (container.Spec, error) {
	spec := container.Spec{
		ID: id, Role: container.RoleService, Image: server.Ref, Command: server.Command,
		Mounts: []mounts.Mount{mounts.Volume(volumeName(id, index), sandbox.HomeDir)},
	}
	ready, inBox := ":", "yes"
	for _, port := range server.Ports[:min(len(server.Ports), 1)] {
		ready = listening(port)
	}
	if k, known := kinds[s.Kind()]; known {
		port := strconv.Itoa(portOf(s))
		spec.Command = shell.Argv(k.script, port, k.setup(s), s.Name())
		ready, inBox = "port="+port+"\n"+cmp.Or(k.ready, listening(portOf(s))), ""
	}
	if len(spec.Command) == 0 {
		return spec, sandbox.WithHint(fmt.Errorf("the image %s has no command to run", s.Image),
			"give it an ENTRYPOINT or a CMD")
	}
	spec.Labels = []string{labelReady + "=" + ready, labelReadyIn + "=" + inBox, container.LabelSource + "=" + s.Image}
	return spec, nil
}

func volumeName(id string, index int) string { return fmt.Sprintf("ca-sbx-service-%s-%d", id, index) }

// Like describes a container that runs what a service's does, on a volume of the sandbox id.
func Like(id string, index int, original container.Info) container.Spec {
	spec := container.Spec{
		ID: id, Role: container.RoleService, Image: original.Image,
		Command: append(original.Config.Entrypoint, original.Config.Cmd...),
		Mounts:  []mounts.Mount{mounts.Volume(volumeName(id, index), sandbox.HomeDir)},
	}
	if original.Config.Labels[container.LabelID] == id {
		spec.Mounts[0].Source = original.VolumeAt(sandbox.HomeDir)
	}
	for _, label := range []string{labelReady, labelReadyIn, container.LabelSource} {
		spec.Labels = append(spec.Labels, label+"="+original.Config.Labels[label])
	}
	return spec
}

func listening(port int) string {
	return fmt.Sprintf(`cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | grep -q ':%04X [0:]* 0A'`, port)
}

// Start starts a service whose box is running, and waits until it is ready.
func Start(ctx context.Context, engine *container.Engine, ref, box string) error {
	late := fmt.Errorf("it was not ready in %v: %w", readyTimeout, dockerexec.ErrTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, readyTimeout, late)
	defer cancel()
	err, name := engine.Start(ctx, ref), "a service"
	for err == nil {
		var info container.Info
		if info, err = engine.Inspect(ctx, ref); err != nil {
			break
		}
		labels, where := info.Config.Labels, ref
		if name = labels[container.LabelSource]; labels[labelReadyIn] != "" {
			where = box
		}
		if !info.State.Running {
			err = fmt.Errorf("it exited %d\n%s", info.State.ExitCode, lastWords(ctx, engine, ref))
			break
		}
		const poll = `for _ in 1 2 3 4 5 6 7 8 9 10; do (eval "$1") >/dev/null 2>&1 && exit; sleep 0.1; done; exit 1`
		probe := sandbox.ExecRequest{Argv: shell.Script(poll, labels[labelReady]), Housekeeping: true}
		if engine.Exec(ctx, where, probe).Err() == nil {
			return nil
		}
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return sandbox.WithHint(fmt.Errorf("the service %s did not start: %w", name, err),
		"a service runs as uid 1000, and can write only to its home folder and /tmp")
}

// lastWords runs a service again for its output, since the engine keeps none.
func lastWords(ctx context.Context, engine *container.Engine, ref string) string {
	var log text.Log
	engine.Attach(ctx, ref, dockerexec.Command{Stdout: &log, Stderr: &log, Timeout: 15 * time.Second})
	return log.Tail()
}
