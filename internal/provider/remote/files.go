package remote

import (
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/provider/provision"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// taskTimeout bounds a transfer, a clone and a set-up command.
const taskTimeout = 30 * time.Minute

// CopyOut writes a path to w as a tar stream, as sandbox.Provider describes.
func (b Box) CopyOut(ctx context.Context, from string, w io.Writer) error {
	from = locate(from)
	if trimmed := strings.TrimRight(from, "/"); trimmed != "" {
		from = trimmed
	}
	dir, name := path.Split(from)
	if name == "" || name == ".." || from == "." {
		dir, name = from, "."
	}
	// GNU tar alone reads backslashes in a name as escapes, and this variable.
	script := fmt.Sprintf("cd %s && TAR_OPTIONS=--no-unquote exec tar -cf - -- %s", shell.Quote(dir), shell.Quote(name))
	script = fmt.Sprintf("[ -e %[1]s ] || [ -L %[1]s ] || { echo 'no such file or directory in the sandbox' >&2; exit 1; }\n%s", shell.Quote(from), script)
	return b.must(ctx, "copying "+strings.TrimPrefix(from, "./"), Job{Script: script, Stdout: w}, sandbox.Progress{})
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
		return b.must(ctx, "unpacking the source", Job{Script: "exec tar -xzof -", Stdin: r}, sandbox.Progress{})
	})
}

// must runs a task that has to succeed. The end of its stderr explains a
// failure, with its stdout unless the job has a place for that.
func (b Box) must(ctx context.Context, work string, job Job, progress sandbox.Progress) error {
	log := &text.Log{OnLine: progress.Line}
	if job.Stderr = log; job.Stdout == nil {
		job.Stdout = log
	}
	code, err := b.task(ctx, work, job)
	if err == nil && code != 0 {
		err = fmt.Errorf("%s failed with exit %d: %s", work, code, log.Tail())
	}
	return err
}

// task runs a job of ours, for which being ended is an error.
func (b Box) task(ctx context.Context, work string, job Job) (code int, err error) {
	job.MaxBytes, job.Timeout = dockerexec.Unlimited, cmp.Or(job.Timeout, taskTimeout)
	result, err := b.Run(ctx, job)
	if ended := result.Ended(ctx, job.Timeout); err == nil && ended != nil {
		err = fmt.Errorf("%s: %w", work, ended)
	}
	return result.ExitCode, err
}

// Script is the box's provision.Shell.
func (b Box) Script(ctx context.Context, script provision.Script) (int, error) {
	job := Job{Script: script.Text, Stdout: script.Stdout, Stderr: script.Stderr}
	if script.Clones {
		job.Script, job.Secret = "", script.Text
	}
	return b.task(ctx, script.Work, job)
}

// Finish ends a create.
func (b Box) Finish(ctx context.Context, src *provision.Seed, builder sandbox.Builder) (sandbox.Created, error) {
	if builder == sandbox.BuilderNone {
		return src.Finish(ctx, b.ID, b.Script)
	}
	provider, _ := sandbox.ProviderOf(b.ID)
	return src.Finish(ctx, b.ID, b.Script, "the "+provider+" provider installs no dependencies")
}

// Setup runs the user's --setup text, which must succeed.
func (b Box) Setup(ctx context.Context, script string, progress sandbox.Progress) error {
	return b.must(ctx, "--setup", Job{Script: "exec sh -c " + shell.Quote(script)}, progress)
}
