package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/shell"
	"github.com/sandbox/sandbox/mounts"
)

// CopyOut implements sandbox.Provider.
func (p *Provider) CopyOut(ctx context.Context, id, source string, w io.Writer) error {
	full := path.Clean(source)
	if !path.IsAbs(full) {
		full = path.Join(sandbox.RepoDir, full)
	}
	dir, name := path.Split(full)
	if archive.RootName(source) == "." {
		dir, name = strings.TrimSuffix(full, "/")+"/", "."
	}
	if strings.HasPrefix(full+"/", "/tmp/") {
		return p.copyFromMemory(ctx, id, dir, name, w)
	}
	return p.copyFromDisk(ctx, id, dir+name, w)
}

// copyFromMemory runs tar in the box, since docker cannot see into a tmpfs.
func (p *Provider) copyFromMemory(ctx context.Context, id, dir, name string, w io.Writer) error {
	var log text.Log
	_, run, err := p.launch(ctx, id, container.Exec{
		Argv: shell.Script(`exec tar -cf - -- "$1"`, name), Workdir: dir, Stdout: w, Stderr: &log,
		Timeout: dockerexec.Deadline("cp"), MaxBytes: dockerexec.Unlimited, Housekeeping: true,
	})
	if err != nil {
		return err
	}
	if err := run.Err(); err != nil {
		if run.Client.KilledBy != "" {
			return err
		}
		return fmt.Errorf("copying %s: %s", dir+name, cmp.Or(log.Tail(), "the box was stopped, and /tmp went with it"))
	}
	return nil
}

// copyFromDisk reads through a twin of the box that is never started. The engine
// locks a container for as long as a copy lasts, which on the box itself would
// hold up every exec and every cancel.
func (p *Provider) copyFromDisk(ctx context.Context, id, source string, w io.Writer) (err error) {
	found, err := p.find(ctx, id)
	if err != nil {
		return err
	}
	box, err := p.engine.Inspect(ctx, found.box.Ref)
	if err != nil {
		return err
	}
	twin := container.Spec{
		ID: id, Role: container.RoleCopy, Name: "ca-sbx-copy-" + sandbox.NewID(sandbox.Docker), Image: box.Image,
		NoHome: true, Limits: sandbox.Limits{CPUs: 1}, Command: []string{"/never-started"},
	}
	for _, m := range box.Mounts {
		if m.Type == string(mounts.TypeVolume) {
			twin.Mounts = append(twin.Mounts, mounts.Mount{Type: mounts.TypeVolume, Source: m.Name, Target: m.Destination, ReadOnly: true, NoCopy: true})
		}
	}
	twin.Labels = []string{container.LabelName + "=" + twin.Name} // other copies have twins too
	defer func() {
		_ = p.engine.Remove(ctx, twin.Name) // the sweep tries again, and verifies
		isTwin := func(o container.Object) bool { return o.Name == twin.Name }
		err = errors.Join(err, p.engine.Sweep(ctx, container.Selection{ID: id, Only: isTwin}).Err())
	}()
	if _, err := p.engine.Create(ctx, twin); err != nil {
		return err
	}
	err = p.engine.CopyOut(ctx, twin.Name, source, w)
	if container.IsMissing(err) || container.IsNoSuchPath(err) {
		return sandbox.WithHint(fmt.Errorf("sandbox '%s' has no %s", id, source), "a relative path starts at "+sandbox.RepoDir)
	}
	return err
}
