package remote

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/provider/provision"
	"github.com/sandbox/sandbox/internal/provider/provision/files"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/shell"
)

const maxStdin = 1 << 30

// Exec runs a user's command.
func (b Box) Exec(ctx context.Context, req sandbox.ExecRequest) (Result, error) {
	script := "exec " + shell.Join(req.Argv...)
	if req.Workdir != "" {
		script = "cd " + shell.Quote(locate(req.Workdir)) + " || exit 126\n" + script
	}
	if req.Stdin != nil {
		req.Stdin = http.MaxBytesReader(nil, io.NopCloser(req.Stdin), maxStdin)
	}
	r := run{box: b, ExecRequest: req, script: script, secret: shell.Export(req.Env...)}
	result, err := r.once(ctx)
	if errors.As(err, new(*http.MaxBytesError)) {
		err = sandbox.WithHint(errors.New("stdin is longer than 1 GiB"),
			"a remote sandbox gets all of its input before the command starts")
	}
	return result, err
}

// Script is the box's provision.Shell.
func (b Box) Script(ctx context.Context, script provision.Script) (sandbox.Outcome, error) {
	r := run{box: b, ExecRequest: script.Request(), script: script.Text}
	if r.Stdin = script.Stdin; script.Online {
		r.script, r.secret = "", script.Text
	}
	result, err := r.once(ctx)
	return result.Outcome, err
}

// CopyOut writes a path to w as a tar stream, as sandbox.Provider describes.
func (b Box) CopyOut(ctx context.Context, from string, w io.Writer) error {
	return provision.Shell(b.Script).CopyOut(ctx, locate(from), w)
}

// Unpack fills the repository from the tar stream that write makes.
func (b Box) Unpack(ctx context.Context, write func(context.Context, io.Writer) error) error {
	return archive.Pipe(func(w io.Writer) error {
		packer, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
		if err := write(ctx, packer); err != nil {
			return err
		}
		return packer.Close()
	}, func(r io.Reader) error {
		if _, err := provision.Shell(b.Script).Run(ctx, provision.Script{Text: "exec tar -xzof -", Stdin: r}); err != nil {
			return fmt.Errorf("unpacking the source: %w", err)
		}
		return nil
	})
}

// Files reads and writes the files of a provider's sandboxes through its Exec.
func Files(exec func(context.Context, sandbox.ExecRequest) (sandbox.Outcome, error)) files.Over {
	return files.Over{Exec: exec, Locate: func(_, path string) string { return locate(path) }}
}

// locate returns path as the repository's directory sees it, where the place
// of that directory in a container stands for it too. The result never looks
// like an option.
func locate(path string) string {
	if rest, ok := strings.CutPrefix(path, sandbox.RepoDir); ok && (rest == "" || rest[0] == '/') {
		return "../repo" + rest
	}
	if strings.HasPrefix(path, "/") {
		return path
	}
	return "./" + path
}
