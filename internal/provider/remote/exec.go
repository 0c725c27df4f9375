package remote

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/sandbox/sandbox/internal/provider/provision/files"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/shell"
)

const maxStdin = 1 << 30

// Exec runs a user's command.
func (b Box) Exec(ctx context.Context, req sandbox.ExecRequest) (Result, error) {
	job := Job{
		Script: "exec " + shell.Join(req.Argv...), Stdout: req.Stdout, Stderr: req.Stderr,
		Timeout: req.Timeout, MaxBytes: req.MaxBytes, Secret: shell.Export(req.Env...), user: !req.Housekeeping,
	}
	if req.Workdir != "" {
		job.Script = "cd " + shell.Quote(locate(req.Workdir)) + " || exit 126\n" + job.Script
	}
	if req.Stdin != nil {
		job.Stdin = &cappedInput{r: req.Stdin}
	}
	return b.Run(ctx, job)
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

type cappedInput struct {
	r    io.Reader
	read int64
}

func (c *cappedInput) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	if c.read += int64(n); c.read > maxStdin {
		return n, sandbox.WithHint(errors.New("stdin is longer than 1 GiB"), "a remote sandbox gets all of its input before the command starts")
	}
	return n, err
}
