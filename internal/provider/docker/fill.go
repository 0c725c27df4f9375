package docker

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/source"
)

const (
	// maxArgument is safely below what Linux allows one argument.
	maxArgument = 100 << 10

	// Other tars than GNU's differ over links and long names.
	noGNUTar = "ca-sandbox: no GNU tar"
	unpack   = `case $(/bin/tar --version 2>/dev/null) in *"GNU tar"*) ;; *) echo '` + noGNUTar + `'; exit 1 ;; esac
TAR_OPTIONS= /bin/tar -xpf - || exit
exec </dev/null
`
)

// fill copies a folder into the started box, and then runs script. Where the box
// can unpack the folder itself, both take one docker call.
func (c *creation) fill(ctx context.Context, folder *source.Folder, script string) (log string, err error) {
	c.req.Progress.Phase("Copying the folder")
	write := func(w io.Writer) error { return folder.WriteTar(ctx, w) }
	if len(script) <= maxArgument {
		err = archive.Pipe(write, func(r io.Reader) (err error) {
			log, err = c.run(ctx, r, "/bin/sh", "-c", unpack+script)
			return err
		})
		if failed := (*scriptError)(nil); !errors.As(err, &failed) || !strings.HasSuffix(failed.log, noGNUTar) {
			return log, err
		}
	}
	err = archive.Pipe(write, func(r io.Reader) error { return c.engine.CopyIn(ctx, c.ContainerID, sandbox.RepoDir, r) })
	if err != nil {
		return "", err
	}
	return c.script(ctx, script)
}
