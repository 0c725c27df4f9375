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
)

const (
	defaultCloneTimeout = 5 * time.Minute
	defaultReadTimeout  = 2 * time.Minute
)

// A Checkout is a repository in a volume, seen through a container that lasts
// until Close. Its files never land on this machine. After a Read that is
// cancelled or fails in the container, only Close works.
type Checkout struct {
	shellTree
	shell       *session
	log         func() string // the end of the shell's stderr
	remove      func(context.Context) error
	readTimeout time.Duration
	commit      string
	notes       []string
}

func newCheckout(shell *session, log func() string) *Checkout {
	c := &Checkout{shell: shell, log: log}
	c.ask = func(ctx context.Context, script string, answer func(*bufio.Reader) error) error {
		limit := cmp.Or(c.readTimeout, defaultReadTimeout)
		ctx, cancel := context.WithTimeoutCause(ctx, limit, sandbox.WithHint(
			fmt.Errorf("cannot read the checkout in %v: %w", limit, dockerexec.ErrTimeout), "raise CA_SANDBOX_CP_TIMEOUT_MS"))
		defer cancel()
		return c.withLog(shell.ask(ctx, script, answer))
	}
	return c
}

// output returns what script prints.
func output(ctx context.Context, ask asker, script string) (printed string, err error) {
	err = ask(ctx, script+"\necho //", func(r *bufio.Reader) (err error) {
		printed, err = readRecord(r)
		return err
	})
	return printed, err
}

// clone runs the cloner's script, and lists what it made.
func (c *Checkout) clone(ctx context.Context, cloner *Cloner) error {
	limit := cmp.Or(cloner.req.Timeout, defaultCloneTimeout)
	limited, cancel := context.WithTimeoutCause(ctx, limit, sandbox.WithHint(
		fmt.Errorf("cannot clone %s in %v: %w", cloner.req.Source, limit, dockerexec.ErrTimeout),
		"raise CA_SANDBOX_CLONE_TIMEOUT_MS, or use a smaller --depth"))
	defer cancel()
	stdout, err := output(limited, c.shell.ask, cloner.Script()+" || exit")
	if errors.Is(err, errShellEnded) && c.shell.err == nil && c.shell.code != 0 {
		return cloner.explain(c.shell.code, c.log())
	}
	if err != nil {
		return c.withLog(err)
	}
	c.commit, c.notes, err = cloner.Result(0, stdout, "")
	return cmp.Or(err, c.list(ctx, listClone))
}

// headCommand prints the commit. Git would wait for ever on a FIFO in the place
// of any file that it reads.
const headCommand = `[ ! -f .git/HEAD ] ||
	GIT_DIR=.git timeout -s KILL 5 git rev-parse --quiet --verify HEAD 2>/dev/null </dev/null`

// open lists a repository that a guest has had. What the guest left there can
// cost the listing, but is no error.
func (c *Checkout) open(ctx context.Context) error {
	printed, err := output(ctx, c.ask, headCommand)
	c.commit = objectName().FindString(strings.TrimSpace(printed))
	if err == nil {
		err = c.list(ctx, listVolume)
	}
	if err == nil {
		printed, err = output(ctx, c.ask, volumeNotes)
		c.notes = strings.FieldsFunc(printed, func(r rune) bool { return r == '\n' })
	}
	guestsDoing := errors.Is(err, errTooManyFiles) || errors.Is(err, errGarbled) || errors.Is(err, dockerexec.ErrTimeout)
	if ctx.Err() == nil && guestsDoing {
		c.listing = listing{}
		c.notes = []string{"the volume's files could not be listed, so no dependencies were looked for: " + err.Error()}
		return nil
	}
	return err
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

// Commit is the commit that is checked out, or empty if there is none.
func (c *Checkout) Commit() string { return c.commit }

// Notes tell of what the clone or the listing left out.
func (c *Checkout) Notes() []string { return c.notes }

// Close removes the container, and leaves the volume. It may be called again.
func (c *Checkout) Close(ctx context.Context) error {
	c.shell.close()
	return c.remove(ctx)
}
