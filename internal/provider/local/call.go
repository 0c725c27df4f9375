package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// Where a one-shot call finds its files, here and in a container.
const (
	WorkspaceDir = "/workspace"
	ContextDir   = "/context"
)

// A Call is a folder for one command, with a workspace and a read-only context
// in place of a repository. If we die, it is listed as leaked until a prune.
type Call struct{ folder folder }

// NewCall makes an empty Call, which the caller must Remove.
func (p *Provider) NewCall(ctx context.Context, confined bool) (*Call, error) {
	f, err := p.newFolder(confined, meta{Created: time.Now().UTC()}, WorkspaceDir, ContextDir)
	if err != nil {
		return nil, errors.Join(err, f.remove(ctx).Err())
	}
	return &Call{f}, nil
}

// ID is the sandbox's id.
func (c *Call) ID() string { return c.folder.id }

// Path is the name by which the command reaches WorkspaceDir or ContextDir.
func (c *Call) Path(dir string) string { return c.folder.seen(dir) }

// CopyIn fills WorkspaceDir or ContextDir from a tar.
func (c *Call) CopyIn(ctx context.Context, dir string, r io.Reader) (skipped []string, err error) {
	skipped, err = archive.Seed(ctx, r, c.folder.host(dir))
	if err != nil || dir != ContextDir || !c.folder.is(unconfined) {
		return skipped, err
	}
	return skipped, denyWrites(c.folder.host(dir))
}

// denyWrites stands in for a read-only mount. It stops accidents, no more.
func denyWrites(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return root.Chmod(name, info.Mode().Perm()&^0o222)
	})
}

// Exec runs the command in the workspace, then ends whatever it left running.
func (c *Call) Exec(ctx context.Context, req sandbox.ExecRequest) (sandbox.Outcome, error) {
	outcome, err := c.folder.run(ctx, command{ExecRequest: req, base: WorkspaceDir, building: true})
	return outcome, errors.Join(err, c.folder.killAll())
}

// CopyOut writes the workspace's contents to w as a tar.
func (c *Call) CopyOut(ctx context.Context, w io.Writer) error {
	return c.folder.copyOut(ctx, WorkspaceDir+"/.", w)
}

// Remove removes the folder. It outlives a cancel of ctx.
func (c *Call) Remove(ctx context.Context) sandbox.Teardown { return c.folder.remove(ctx) }
