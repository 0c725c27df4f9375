package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/provider/local"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// inputs are a request's folders and checksums; each may be nil.
type inputs struct {
	workspace, context *os.Root
	sums               *sums
}

// open finds the faults of a request's paths before anything is made or run.
func (in *inputs) open(req Request) (err error) {
	if in.workspace, err = openFolder("--workspace", req.Workspace); err != nil {
		return err
	}
	if in.context, err = openFolder("--context", req.Context); err != nil {
		return err
	}
	if in.sums, err = loadSums(req.Sums, in.context); err != nil {
		return err
	}
	if in.sums != nil && in.context == nil {
		if err := mismatch(nil, in.sums.files); err != nil {
			return sandbox.WithHint(errors.New(err.Error()), "name the folder that --sums describes with --context")
		}
	}
	if req.Out != "" {
		return archive.CheckDirectory(req.Out)
	}
	return nil
}

func openFolder(flag, dir string) (*os.Root, error) {
	if dir == "" {
		return nil, nil
	}
	root, err := os.OpenRoot(dir + string(os.PathSeparator)) // the separator refuses a FIFO, where an open would wait
	if err != nil {
		err = fmt.Errorf("cannot use %s %q: %w", flag, dir, errors.Unwrap(err))
		return nil, sandbox.WithHint(err, "name a folder that you can read")
	}
	return root, nil
}

func (in *inputs) close() {
	for _, root := range []*os.Root{in.workspace, in.context} {
		if root != nil {
			_ = root.Close() // only read from
		}
	}
}

// copyTo hands receive a tar of each folder, with the place where it belongs.
// The context comes first, so that a mismatch is found early.
func (in *inputs) copyTo(ctx context.Context, receive func(dir string, r io.Reader) error) error {
	send := func(dir string, root *os.Root, check *sums) error {
		if root == nil {
			return nil
		}
		return archive.Pipe(func(w io.Writer) error {
			if check != nil {
				return check.writeChecked(ctx, w, root)
			}
			return archive.Write(ctx, w, root, ".")
		}, func(r io.Reader) error { return receive(dir, r) })
	}
	if err := send(local.ContextDir, in.context, in.sums); err != nil {
		return err
	}
	return send(local.WorkspaceDir, in.workspace, nil)
}
