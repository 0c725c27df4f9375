package source

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
)

const (
	defaultCloneTimeout = 5 * time.Minute
	defaultReadTimeout  = 2 * time.Minute
)

// A Checkout is a repository in a volume, seen through a container that lasts
// until Close. Its files never land on this machine. After a Read that is
// cancelled or fails in the container, only Close works.
type Checkout struct {
	listing
	shell       *session
	log         func() string // the end of the shell's stderr
	remove      func(context.Context) error
	readTimeout time.Duration
	commit      string
	notes       []string
}

// clone runs the cloner's script, and lists what it made.
func (c *Checkout) clone(ctx context.Context, cloner *Cloner) error {
	limit := cmp.Or(cloner.req.Timeout, defaultCloneTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, sandbox.WithHint(
		fmt.Errorf("cannot clone %s in %v: %w", cloner.req.Source, limit, dockerexec.ErrTimeout),
		"raise CA_SANDBOX_CLONE_TIMEOUT_MS, or use a smaller --depth"))
	defer cancel()
	stdout, err := c.load(ctx, cloner.Script()+" || exit", listClone)
	if errors.Is(err, errShellEnded) && c.shell.err == nil && c.shell.code != 0 {
		_, _, err = cloner.Result(c.shell.code, "", c.log())
	}
	if err != nil {
		return c.withLog(err)
	}
	c.commit, c.notes, err = cloner.Result(0, stdout, "")
	return err
}

// headCommand prints the commit. Git would wait for ever on a FIFO in the place
// of any file that it reads.
const headCommand = "[ ! -f .git/HEAD ] || GIT_DIR=.git timeout -s KILL 5 git rev-parse --quiet --verify HEAD 2>/dev/null </dev/null"

// open lists a repository that a guest has had. What the guest left there can
// cost the listing, but is no error.
func (c *Checkout) open(ctx context.Context) error {
	limited, cancel := c.readDeadline(ctx)
	defer cancel()
	stdout, err := c.load(limited, headCommand, listVolume)
	c.commit = objectName().FindString(strings.TrimSpace(stdout))
	if err == nil {
		err = c.shell.ask(limited, volumeNotes, func(r *bufio.Reader) error {
			said, err := readRecord(r)
			c.notes = strings.FieldsFunc(said, func(r rune) bool { return r == '\n' })
			return err
		})
	}
	if ctx.Err() == nil && (errors.Is(err, errTooManyFiles) || errors.Is(err, errGarbled) || errors.Is(err, dockerexec.ErrTimeout)) {
		c.listing, c.notes = listing{}, []string{"the volume's files could not be listed, so no dependencies were looked for: " + err.Error()}
		return nil
	}
	return c.withLog(err)
}

// load runs script, whose output it returns, and then lists the files.
func (c *Checkout) load(ctx context.Context, script, list string) (stdout string, err error) {
	err = c.shell.ask(ctx, script+"\necho //\n"+list, func(r *bufio.Reader) (err error) {
		if stdout, err = readRecord(r); err == nil {
			c.listing, err = readListing(r)
		}
		return err
	})
	return stdout, err
}

func (c *Checkout) readDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := cmp.Or(c.readTimeout, defaultReadTimeout)
	return context.WithTimeoutCause(ctx, limit, sandbox.WithHint(
		fmt.Errorf("cannot read the checkout in %v: %w", limit, dockerexec.ErrTimeout), "raise CA_SANDBOX_CP_TIMEOUT_MS"))
}

// withLog adds the reason to the news that the shell has ended.
func (c *Checkout) withLog(err error) error {
	switch {
	case !errors.Is(err, errShellEnded):
		return err
	case c.shell.err != nil:
		return c.shell.err
	}
	log := strings.TrimSpace(c.log())
	return fmt.Errorf("cannot read the checkout: exit %d: %s", c.shell.code, log[strings.LastIndex(log, "\n")+1:])
}

// Entries implements stack.Tree.
func (c *Checkout) Entries() []stack.Entry { return c.entries }

// Read implements stack.Tree.
func (c *Checkout) Read(ctx context.Context, paths []string) (files []stack.File, err error) {
	entries, err := findEntries(c.entries, paths)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	ctx, cancel := c.readDeadline(ctx)
	defer cancel()
	err = c.shell.ask(ctx, readCommands(entries), func(r *bufio.Reader) (err error) {
		files, err = c.readFiles(r, entries)
		return err
	})
	return files, c.withLog(err)
}

// Commit is the commit that is checked out, or empty if there is none.
func (c *Checkout) Commit() string { return c.commit }

// Notes tell of what the clone or the listing left out.
func (c *Checkout) Notes() []string { return c.notes }

// Close removes the container, and leaves the volume. It may be called again.
func (c *Checkout) Close(ctx context.Context) error {
	c.shell.close()
	return c.remove(ctx)
}
