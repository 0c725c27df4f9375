// Package files reads and writes a sandbox's files by running the sandbox's own
// programs, so it has the guest's rights and no more, on any provider.
package files

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

const (
	timeout        = 30 * time.Minute
	cleanupTimeout = 20 * time.Second

	// ledger has the sum of each file that came from the host. What has such a sum is no one's edit.
	ledger = `"$HOME/.ca-sandbox/given"`

	readScript = `[ -e "$1" ] || exit 20
		[ ! -d "$1" ] || exit 21
		[ -f "$1" ] || { echo 'it is not a regular file' >&2; exit 1; }
		[ -r "$1" ] || exit 22
		exec cat "$1"`
)

// meanings are those of the scripts' own exit codes.
var meanings = map[int]error{20: fs.ErrNotExist, 21: sandbox.ErrIsDir, 22: fs.ErrPermission}

var refused = lazy.Regexp(`Permission denied|Read-only file system`)

// A refusal is the words of a program that was not allowed to write.
type refusal struct{ error }

func (refusal) Is(target error) bool { return target == fs.ErrPermission }

//go:embed write.sh
var writeScript string

// Over is a sandbox.Filer on top of a provider's Exec.
type Over struct {
	Exec func(context.Context, sandbox.ExecRequest) (sandbox.Outcome, error)
	// Locate, if set, returns the name by which a command reaches a path.
	Locate func(id, path string) string
}

// ReadFile implements sandbox.Filer.
func (o Over) ReadFile(ctx context.Context, id, path string, w io.Writer) error {
	read := sandbox.ExecRequest{ID: id, Argv: shell.Script(readScript, o.operand(id, path)), Stdout: w}
	return o.run(ctx, "reading "+path, read)
}

// WriteFile implements sandbox.Filer. A connection that breaks looks like the
// end of the data from inside, so a mark follows the real end.
func (o Over) WriteFile(ctx context.Context, req sandbox.WriteRequest) error {
	mark, mode := rand.Text(), ""
	if req.Mode != 0 {
		mode = strconv.FormatUint(uint64(req.Mode.Perm()), 8)
	}
	sum := sha256.New()
	write := sandbox.ExecRequest{
		ID: req.ID, Argv: shell.Script(writeScript, o.operand(req.ID, req.Path), mark, mode),
		Stdin: io.MultiReader(io.TeeReader(req.Data, sum), strings.NewReader(mark)),
	}
	err := o.run(ctx, "writing "+req.Path, write)
	if err != nil && !errors.Is(err, sandbox.ErrIsDir) {
		// If it was killed it left its draft, which a run with no data removes.
		write.Stdin, write.Timeout = nil, cleanupTimeout
		_ = o.run(context.WithoutCancel(ctx), "", write)
	}
	if err != nil || !req.HostHasIt {
		return err
	}
	return o.record(ctx, req.ID, []string{fmt.Sprintf("%x", sum.Sum(nil))})
}

// record adds sums to the ledger. Where HOME cannot be written, those files will pass for edits.
func (o Over) record(ctx context.Context, id string, sums []string) error {
	const script = `mkdir -p "$(dirname ` + ledger + `)" && cat >>` + ledger + ` || :`
	lines := strings.NewReader(strings.Join(append(sums, ""), "\n"))
	return o.run(ctx, "recording the copy", sandbox.ExecRequest{ID: id, Argv: shell.Script(script), Stdin: lines})
}

func (o Over) run(ctx context.Context, doing string, req sandbox.ExecRequest) error {
	var complaint text.Log
	req.Stdout, req.Stderr = cmp.Or(req.Stdout, io.Discard), &complaint
	req.Timeout, req.MaxBytes = cmp.Or(req.Timeout, timeout), dockerexec.Unlimited
	req.Housekeeping, req.KillOnCancel = true, true
	outcome, err := o.Exec(ctx, req)
	switch {
	case err != nil:
		return err
	case outcome.KilledBy != "":
		err = outcome.Ended(ctx, req.Timeout)
	case outcome.DiskExceeded:
		err = sandbox.ErrDisk
	case outcome.ExitCode != 0:
		failure := errors.New(cmp.Or(complaint.Tail(), "exit "+strconv.Itoa(outcome.ExitCode)))
		err = cmp.Or(meanings[outcome.ExitCode], failure)
		if refused().MatchString(failure.Error()) {
			err = refusal{failure}
		}
	default:
		return nil
	}
	return fmt.Errorf("%s: %w", doing, err)
}

// operand spells a path so that it has a folder, and no program takes it for a flag.
func (o Over) operand(id, path string) string {
	if o.Locate != nil {
		path = o.Locate(id, path)
	}
	if strings.HasPrefix(path, "/") {
		return path
	}
	return "./" + path
}
