// Package local keeps sandboxes as folders on this machine, for where there is
// no Docker. With bubblewrap a command sees its own folder, the system and the
// toolchains, and no network. Without it, a command is any other process.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"runtime"
	"strings"

	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/provider/provision/files"
	"github.com/sandbox/sandbox/internal/sandbox"
)

const tmpDir = "/tmp"

// Provider implements sandbox.Provider, Sheller, Stopper, Lister, Filer and JobRunner.
type Provider struct {
	files.Over

	env    hostenv.Env
	dir    string // holds one folder for each sandbox
	suffix string // ends the names of the namespace's folders
}

// New returns the provider for a namespace; the empty one sees all. On systems
// whose processes it cannot list, the error is errors.ErrUnsupported.
func New(env hostenv.Env, namespace string) (*Provider, error) {
	if runtime.GOOS != "linux" && runtime.GOOS != "darwin" {
		return nil, sandbox.WithHint(fmt.Errorf("running without Docker on %s: %w", runtime.GOOS, errors.ErrUnsupported),
			"use Docker; on Windows, WSL works too")
	}
	dir, err := state.Path(env, "local")
	if err != nil {
		return nil, err
	}
	p := &Provider{env: env, dir: dir, suffix: namespaceSuffix(namespace)}
	p.Over = files.Over{Exec: p.Exec, Locate: p.locate}
	return p, nil
}

// locate returns a command's name for one of the guest's paths.
func (p *Provider) locate(id, name string) string {
	f, err := p.find(id)
	if err != nil || !path.IsAbs(name) { // Exec reports the error
		return name
	}
	return f.seen(path.Clean(name))
}

// CopyOut implements sandbox.Provider. It reaches the repository, the home
// directory and /tmp, and follows no link out of them.
func (p *Provider) CopyOut(ctx context.Context, id, name string, w io.Writer) error {
	f, err := p.find(id)
	if err != nil {
		return err
	}
	err = f.copyOut(ctx, f.guestPath(name), w)
	if errors.Is(err, os.ErrNotExist) {
		return sandbox.WithHint(fmt.Errorf("could not find the file %q in sandbox '%s'", name, id),
			"a local sandbox holds /work/repo, where a relative path starts, /home/sbx and /tmp")
	}
	return err
}

func (f folder) copyOut(ctx context.Context, guestPath string, w io.Writer) error {
	root, err := os.OpenRoot(f.path(rootDir))
	if err != nil {
		return err
	}
	defer root.Close()
	return archive.Write(ctx, w, root, "."+guestPath)
}

// guestPath makes name absolute and clean, but for an ending that asks for a
// directory. It takes the host's name for a guest's file too, which is what an
// unconfined command prints.
func (f folder) guestPath(name string) string {
	full := f.absolute(name)
	if inside, ok := strings.CutPrefix(full, f.path(rootDir)+"/"); ok {
		full = "/" + inside
	}
	switch {
	case archive.RootName(name) == ".":
		return full + "/."
	case strings.HasSuffix(name, "/"):
		return full + "/"
	}
	return full
}

// Interrupt implements sandbox.Provider. Like a cancel, it stops the sandbox.
func (p *Provider) Interrupt(ctx context.Context, id string) (found sandbox.Interrupted, err error) {
	err = p.locked(ctx, id, func(f folder) error {
		abandoned := func(_ string, r record) bool { return r.Waiter != nil && !r.Waiter.Alive() }
		if found.Execs, err = f.countRunning(abandoned); err != nil || found.Execs == 0 {
			return err
		}
		return f.stop()
	})
	return found, err
}

// Stop implements sandbox.Stopper.
func (p *Provider) Stop(ctx context.Context, id string) error {
	return p.locked(ctx, id, folder.stop)
}

// Start implements sandbox.Stopper. It brings back a kept folder too.
func (p *Provider) Start(ctx context.Context, req sandbox.StartRequest) ([]string, error) {
	return nil, p.locked(ctx, req.ID, func(f folder) error { return cmp.Or(f.set(kept, false), f.start()) })
}

func (p *Provider) locked(ctx context.Context, id string, do func(folder) error) error {
	f, err := p.find(id)
	if err != nil {
		return err
	}
	return f.locked(ctx, func() error { return do(f) })
}

// stop ends every process and empties /tmp. The caller holds the lock.
func (f folder) stop() error {
	if err := f.killAll(); err != nil {
		return err
	}
	return errors.Join(removeTree(f.path(rootDir), tmpDir[1:]), f.set(stopped, true))
}

// start makes the sandbox ready for a command. The caller holds the lock.
func (f folder) start() error {
	switch {
	case f.is(kept):
		return sandbox.WithHint(sandbox.NotFound(f.id), "its files were kept: `sandbox start "+f.id+"` brings it back")
	case !f.is(ready) && !f.isNew:
		return sandbox.NotFound(f.id)
	case f.readMeta().Version > metaVersion:
		return sandbox.WithHint(fmt.Errorf("sandbox '%s' was made by a newer version of this program", f.id),
			"upgrade, or take its files with `sandbox cp`")
	}
	return errors.Join(os.MkdirAll(f.host(tmpDir), 0o755), os.MkdirAll(f.path(commandsDir), 0o700), f.set(stopped, false))
}
