package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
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
type Call struct{ folder }

// NewCall makes an empty Call, which the caller must Remove.
func (p *Provider) NewCall(ctx context.Context, confined bool) (*Call, error) {
	f, err := p.newFolder(confined, meta{Created: time.Now().UTC()}, WorkspaceDir, ContextDir)
	if err != nil {
		return nil, errors.Join(err, f.Remove(ctx).Err())
	}
	return &Call{f}, nil
}

// ID is the sandbox's id.
func (c *Call) ID() string { return c.id }

// Path is the name by which the command reaches WorkspaceDir or ContextDir.
func (c *Call) Path(dir string) string { return c.seen(dir) }

// CopyIn fills WorkspaceDir or ContextDir from a tar.
func (c *Call) CopyIn(ctx context.Context, dir string, r io.Reader) (skipped []string, err error) {
	skipped, err = archive.Seed(ctx, r, c.host(dir))
	if err != nil || dir != ContextDir || !c.is(unconfined) {
		return skipped, err
	}
	return skipped, denyWrites(c.host(dir))
}

// denyWrites stands in for a read-only mount. It stops accidents, no more. Nothing has run in dir yet.
func denyWrites(dir string) error {
	return filepath.Walk(dir, func(name string, info fs.FileInfo, err error) error {
		if err != nil || info.Mode().Type() == fs.ModeSymlink {
			return err
		}
		return os.Chmod(name, info.Mode().Perm()&^0o222)
	})
}

// Exec runs the command in the workspace, then ends whatever it left running.
func (c *Call) Exec(ctx context.Context, req sandbox.ExecRequest) (sandbox.Outcome, error) {
	outcome, err := c.run(ctx, command{ExecRequest: req})
	return outcome, errors.Join(err, c.killAll())
}

// CopyOut writes the workspace's contents to w as a tar.
func (c *Call) CopyOut(ctx context.Context, w io.Writer) error {
	return c.copyOut(ctx, WorkspaceDir+"/.", w)
}
