package box

import (
	"context"
	"io"

	"github.com/sandbox/sandbox/internal/provider/provision/changes"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// Unpatched writes a line for each file or folder that has been written since Create and that
// no Diff shows, such as one that git ignores. Like Diff it works on an expired box.
func (b *Box) Unpatched(ctx context.Context, w io.Writer) error {
	req := sandbox.ExecRequest{Argv: shell.Script(changes.Unpatched), Stdout: w, EvenIfExpired: true}
	return b.runChore(ctx, "the search for ignored files", b.client.warn, req)
}
