package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/egress"
	"github.com/sandbox/sandbox/internal/host/netconfig"
	"github.com/sandbox/sandbox/internal/image"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/mounts"
	"github.com/sandbox/sandbox/network"
)

// tokenVariable holds the token, on the host and in the box.
const tokenVariable = "CLAUDE_CODE_OAUTH_TOKEN" //nolint:gosec // a name, not a secret

var anthropicHosts = []string{
	"api.anthropic.com", "console.anthropic.com", "platform.claude.com", "statsig.anthropic.com",
}

// startBox makes and starts a box, and prints its id. Whatever runs in it can use the token, so it never has
// a repository. After a cancel or a failure it removes all but the home volume, and the error names any leftover.
func startBox(ctx context.Context, engine *container.Engine, o options, token string) error {
	images, err := image.NewStore(engine)
	if err != nil {
		return err
	}
	if _, err := engine.Docker.Detect(ctx); err != nil {
		return err
	}
	if err := claimHome(ctx, engine, o.homeVolume); err != nil {
		return err
	}
	home := mounts.Volume(o.homeVolume, sandbox.HomeDir)
	home.Labels = []string{} // none of ours, so that no teardown takes it
	spec := container.Spec{
		ID: sandbox.NewID(sandbox.Docker), Role: container.RoleBox,
		Mounts: []mounts.Mount{home}, Workdir: sandbox.HomeDir,
		Env: []string{"DISABLE_AUTOUPDATER=1"}, Runtime: engine.Runtime,
	}
	if !o.byProxy {
		spec.SecretEnv = []string{tokenVariable + "=" + token}
	}
	box, err := start(ctx, engine, images, spec, o)
	if err = cmp.Or(err, context.Cause(ctx)); err == nil {
		for _, warning := range box.Warnings {
			fmt.Fprintln(os.Stderr, "ca-sandbox: warning:", warning)
		}
		_, err = fmt.Println(box.ID)
	}
	if err != nil {
		return errors.Join(err, engine.Teardown(ctx, spec.ID).Err())
	}
	return nil
}

func start(
	ctx context.Context, engine *container.Engine, images *image.Store, spec container.Spec, o options,
) (box container.Container, err error) {
	ready, err := images.Named(ctx, spec.ID, o.image, nil, sandbox.Progress{})
	if err != nil {
		return box, err
	}
	settings := sandbox.Settings{Image: o.image}
	if o.net == anthropicOnly {
		settings.Policy, settings.Allow = network.Allowlist, anthropicHosts
		if o.byProxy {
			settings.Secrets = []string{tokenVariable + "@" + anthropicHosts[0]}
		}
		if err := startProxy(ctx, egress.Sidecar{Engine: engine, Images: images, ID: spec.ID}, settings); err != nil {
			return box, err
		}
		egress.Join(&spec, settings.Secrets)
	}
	encoded, _ := json.Marshal(settings) // plain data
	spec.Image = ready.Ref
	spec.Labels = []string{container.LabelSource + "=claude-inside", container.LabelSettings + "=" + string(encoded)}
	if box, err = engine.Create(ctx, spec); err != nil {
		return box, err
	}
	if err := engine.Start(ctx, box.ID); err != nil {
		return box, err
	}
	if o.net == anthropicOnly {
		box.Warnings = append(box.Warnings, "anthropic-only rests on the allowlist, which is EXPERIMENTAL")
		return box, egress.Verify(ctx, engine, box.ID)
	}
	// An image with no shell starts and ends at once.
	return box, engine.Exec(ctx, box.ID, sandbox.ExecRequest{Argv: []string{"sh", "-c", ":"}, Housekeeping: true}).Err()
}

func startProxy(ctx context.Context, sidecar egress.Sidecar, settings sandbox.Settings) error {
	net, err := netconfig.FromEnv(sidecar.Engine.Env, "")
	if err != nil {
		return err
	}
	if sidecar.Supplies, err = egress.Gather(sidecar.Engine.Env, net, settings.Secrets); err != nil {
		return err
	}
	return sidecar.Start(ctx, settings.Allow)
}

// claimHome makes the volume unless it exists, and refuses one that could bring
// a repository or the host's files next to the token.
func claimHome(ctx context.Context, engine *container.Engine, name string) error {
	refuse := func(why string) error {
		return sandbox.WithHint(fmt.Errorf("refusing volume %s as the home volume: %s", name, why),
			"give --home-volume a name of its own, such as claude-home; it is made if it is missing")
	}
	if id, ok := strings.CutPrefix(name, container.VolumeName("")); ok {
		return refuse("by its name it belongs to sandbox " + id)
	}
	if _, err := engine.Docker.Output(ctx, "volume", "create", name); err != nil {
		return err
	}
	described, err := engine.Docker.Output(ctx, "volume", "inspect", "--format", "{{json .}}", name)
	if err != nil {
		return err
	}
	var volume struct{ Labels, Options map[string]string }
	if err := json.Unmarshal([]byte(described), &volume); err != nil {
		return fmt.Errorf("reading docker volume inspect: %w", err)
	}
	id, hasID := volume.Labels[container.LabelID]
	switch {
	case hasID:
		return refuse("it belongs to sandbox " + text.Clean(id))
	case volume.Labels[container.LabelOurs] != "":
		return refuse("it has the label " + container.LabelOurs + ", so a prune would remove it")
	case strings.Contains(volume.Options["o"], "bind"):
		return refuse("it is a folder of the host")
	}
	return nil
}
