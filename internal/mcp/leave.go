package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/provider/provision/changes"
	"github.com/sandbox/sandbox/internal/text/shell"
)

const (
	// lookTime bounds the look for a box's changes. One that cannot say has some.
	lookTime = 15 * time.Second
	// maxLooks is how many of the earlier boxes a server looks into. Servers before it have seen the older ones.
	maxLooks = 4
	// patchLife is how long the patch of a box that cannot expire is kept.
	patchLife = 7 * 24 * time.Hour
)

func (o ServerOptions) onDocker() bool { return cmp.Or(o.Create.Provider, box.Docker) == box.Docker }

// group is what servers have in common that may open each other's boxes. The network
// is part of it, so that no model gets more of that than its own server's flags give.
func (o ServerOptions) group() string {
	c, roots := o.Create, slices.Sorted(slices.Values(o.Roots))
	return fmt.Sprintf("mcp %q %v %q %q %q", roots, c.Network, c.Allow, c.Secrets, c.Runtime)
}

// reclaimFirst has the first tool call wait for the boxes that earlier servers left.
func (s *server) reclaimFirst(next sdk.MethodHandler) sdk.MethodHandler {
	var mu sync.Mutex
	done := s.Create.Owner == ""
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		if method == "tools/call" {
			mu.Lock()
			done = done || s.reclaim(ctx) == nil // the tool will meet the same error
			mu.Unlock()
		}
		return next(ctx, method, req)
	}
}

// reclaim removes those of them that have no changes, which a killed server had no time for.
func (s *server) reclaim(ctx context.Context) error {
	infos, err := s.client.Reclaim(ctx, s.group())
	var looking sync.WaitGroup
	for i, info := range infos {
		looking.Go(func() {
			b, err := s.client.Open(ctx, info.ID)
			if err != nil {
				return
			}
			if i < maxLooks {
				if !changed(ctx, b) && b.Destroy(ctx) == nil {
					return
				}
				_ = b.Stop(ctx) // or it stops when we go
			}
			earlier := &ownBox{Box: b, source: info.Source}
			earlier.dormant.Store(true)
			s.mu.Lock()
			defer s.mu.Unlock()
			s.boxes[b.ID] = earlier
		})
	}
	looking.Wait()
	return err
}

// reopen gives a box of an earlier server a new term, on its first use. Until then
// its old one runs out, so a box that no one wants does not stay for ever.
func (s *server) reopen(b *ownBox) error {
	b.reopening.Lock()
	defer b.reopening.Unlock()
	if !b.dormant.Load() {
		return nil
	}
	err := b.Renew(s.jobs.ctx, s.Create.TTL)
	b.dormant.Store(err != nil)
	return err
}

// aboutEarlier tells a model that makes a box of the work that it may be about to do again.
func (s *server) aboutEarlier(source string) []string {
	var ids []string
	for _, b := range s.all() {
		if b.dormant.Load() && b.source == source {
			ids = append(ids, b.ID)
		}
	}
	if ids == nil {
		return nil
	}
	return []string{"an earlier session left changes to this source in sandbox " + strings.Join(ids, ", ") +
		"; give a tool that id to see or continue them, or remove it with sandbox_destroy"}
}

// changed reports whether a box may hold work: a patch, or something that a patch leaves out.
func changed(ctx context.Context, b *box.Box) bool {
	ctx, cancel := context.WithTimeout(ctx, lookTime)
	defer cancel()
	var found tally
	err := b.Diff(ctx, box.DiffOptions{Stat: true, Warn: func(string) { found++ }}, &found)
	return err != nil || found > 0 || b.Unpatched(ctx, &found) != nil || found > 0
}

// A tally counts what is written to it.
type tally int

func (t *tally) Write(p []byte) (int, error) {
	*t += tally(len(p))
	return len(p), nil
}

// leave removes the boxes that have no changes, and keeps the changes of the rest.
func (s *server) leave(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	boxes := inUse(s.all())
	errs := make([]error, len(boxes))
	var leaving sync.WaitGroup
	for i, b := range boxes {
		leaving.Go(func() {
			switch {
			case !changed(ctx, b.Box):
				errs[i] = b.Destroy(ctx)
			case s.onDocker():
				errs[i] = s.keepBox(ctx, b.Box)
			default:
				errs[i] = s.keepPatch(ctx, b.Box)
			}
		})
	}
	leaving.Wait()
	return errors.Join(errs...)
}

func (s *server) keepBox(ctx context.Context, b *box.Box) error {
	if err := b.Stop(ctx); errors.Is(err, box.ErrNotFound) {
		return b.Destroy(ctx) // what may be left of it
	} else if err != nil {
		return fmt.Errorf("sandbox %s is left with its changes, and may still be running: %w", b.ID, err)
	}
	infos, err := s.client.List(ctx, box.ListOptions{Provider: box.Docker})
	if err != nil {
		return fmt.Errorf("sandbox %s is left with its changes, and is stopped: %w", b.ID, err)
	}
	if i := slices.IndexFunc(infos, func(info box.Info) bool { return info.ID == b.ID }); i >= 0 {
		s.warn("sandbox %s has changes, so it is stopped and kept until %s; `sandbox diff %[1]s` prints them",
			b.ID, infos[i].KeptUntil.Format(time.RFC3339))
	}
	return nil
}

// keepPatch is for a provider whose boxes cannot expire, and may cost money.
func (s *server) keepPatch(ctx context.Context, b *box.Box) error {
	timed, cancel := context.WithTimeout(ctx, replyTime)
	defer cancel()
	err := s.save(b, "the changes", ".patch", func(w io.Writer) error { return b.Diff(timed, box.DiffOptions{}, w) })
	if err == nil {
		err = s.saveUnpatched(timed, b)
	}
	if err != nil && !errors.Is(err, box.ErrNotFound) {
		return fmt.Errorf("sandbox %s is left, since its changes could not be saved: %w", b.ID, err)
	}
	return b.Destroy(ctx)
}

func (s *server) saveUnpatched(ctx context.Context, b *box.Box) error {
	var found tally
	if err := b.Unpatched(ctx, &found); err != nil || found == 0 {
		return err
	}
	return s.save(b, "the ignored files", ".tar", func(w io.Writer) error {
		argv := shell.Script("(" + changes.Unpatched + ") | tar -cf - -T -")
		result, err := b.Exec(ctx, box.Command{Argv: argv, Stdout: w})
		if err == nil && result.ExitCode != 0 {
			err = fmt.Errorf("tar exited with %d: %.300s", result.ExitCode, result.Stderr)
		}
		return err
	})
}

// save keeps what write gives in a file of the state folder, and says so.
func (s *server) save(b *box.Box, what, extension string, write func(io.Writer) error) error {
	dir, err := state.Dir(s.Config.Env, "patches")
	if err != nil {
		return err
	}
	old, _ := os.ReadDir(dir) // they can go next time
	for _, entry := range old {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > patchLife {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	file, err := os.CreateTemp(dir, filepath.Base(b.ID)+"-*"+extension)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	s.warn("%s of sandbox %s are kept for 7 days in %s", what, b.ID, file.Name())
	return nil
}

func (s *server) warn(format string, args ...any) { s.Config.Warn(fmt.Sprintf(format, args...)) }
