package source

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/mounts"
)

// sessionLifetime is a backstop. A session idles through an install, and each
// request to it has a deadline of its own.
const sessionLifetime = 24 * time.Hour

// Clone fills req.Volume, in one container that then serves the Checkout. For a folder it is
// offline. After an error the caller's Teardown verifies that it is gone.
func Clone(ctx context.Context, engine *container.Engine, req CloneRequest) (*Checkout, error) {
	req.Net = req.Link.Config
	cloner, err := NewCloner(req)
	if err != nil {
		return nil, err
	}
	spec := container.Spec{
		ID: req.ID, Image: req.Image, Limits: sandbox.Limits{Disk: req.Disk},
		Mounts: []mounts.Mount{mounts.Volume(req.Volume, sandbox.RepoDir)},
	}
	if req.Folder == nil {
		spec = spec.Through(req.Link)
	} else if req.Folder.git == nil && req.Ref+req.Base != "" {
		return nil, sandbox.Usagef("--ref and --base need the top folder of a git checkout, and this one has no history")
	}
	c, err := attach(ctx, engine, spec, req.Folder, &text.Log{Secrets: cloner.Secrets(), OnLine: req.Progress.Line})
	if err != nil {
		return nil, err
	}
	c.readTimeout = req.ReadTimeout
	if err := c.clone(ctx, cloner); err != nil {
		_ = c.Close(ctx) // it would keep its guard's volume in use
		return nil, err
	}
	return c, nil
}

// OpenVolume shows the files of a kept volume, ignored ones included, through a
// container that is offline and cannot change them. It leaves out what cannot be
// read, and the folders node_modules, .venv and target.
func OpenVolume(ctx context.Context, engine *container.Engine, id, image, volume string) (*Checkout, error) {
	mount := mounts.Volume(volume, sandbox.RepoDir)
	mount.ReadOnly = true
	spec := container.Spec{ID: id, Image: image, Mounts: []mounts.Mount{mount}}
	c, err := attach(ctx, engine, spec, nil, &text.Log{})
	if err != nil {
		return nil, err
	}
	if err := c.open(ctx); err != nil {
		return nil, errors.Join(err, c.Close(ctx))
	}
	return c, nil
}

// attach makes spec a shell in the repository, which first gets the folder if there is one. Its
// commands come over stdin, so a secret in them is in no argument list and no inspect output.
func attach(
	ctx context.Context, engine *container.Engine, spec container.Spec, folder *Folder, log *text.Log,
) (*Checkout, error) {
	spec.Role, spec.Workdir, spec.NoHome = container.RoleClone, sandbox.RepoDir, true
	spec.Command, spec.Stdin = []string{"sh"}, true
	made, err := engine.Create(ctx, spec)
	if err != nil {
		return nil, err
	}
	var once sync.Once
	remove := func(ctx context.Context) (err error) {
		once.Do(func() { err = engine.Remove(ctx, made.ID) })
		return err
	}
	if folder != nil {
		if err := folder.copyInto(ctx, engine, made.ID); err != nil {
			return nil, errors.Join(err, remove(ctx))
		}
	}
	shell, err := startSession(ctx, func(ctx context.Context, stdin *os.File, stdout io.Writer) (int, error) {
		result := engine.Attach(ctx, made.ID, dockerexec.Command{
			Stdin: stdin, Stdout: stdout, Stderr: log, Timeout: sessionLifetime, MaxBytes: dockerexec.Unlimited,
		})
		if result.KilledBy != "" || result.LaunchErr != nil {
			return result.Code, result.Err()
		}
		return result.Code, nil
	})
	if err != nil {
		return nil, errors.Join(err, remove(ctx))
	}
	c := newCheckout(shell, log.Tail)
	c.remove = remove
	return c, nil
}

func (f *Folder) copyInto(ctx context.Context, engine *container.Engine, ref string) error {
	return archive.Pipe(func(w io.Writer) error { return f.WriteTar(ctx, w) }, func(r io.Reader) error {
		return engine.CopyIn(ctx, ref, sandbox.RepoDir, r)
	})
}
