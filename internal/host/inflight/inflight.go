// Package inflight lets one of our processes cancel the execs that others on
// this machine are waiting for, whatever the provider.
//
// An exec holds a claim on a file named for its sandbox, and watches for a
// request beside it. A claim ends with its process, so none can go stale.
package inflight

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/sandbox"
)

const (
	folder        = "inflight"
	requestSuffix = ".cancel"
	poll          = 15 * time.Millisecond
	// endTimeout is how long a cancelled exec gets to stop its command. One that
	// is slower, or suspended, is left to the provider.
	endTimeout = 20 * time.Second
)

// Cancelled is the cause of a context that Cancel ended.
type Cancelled struct{ Reason string }

func (*Cancelled) Error() string { return "cancelled by `sandbox cancel`" }

// key is fit for a file's name, whatever id holds.
func key(id string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(id))) }

// lock keeps new execs from entering sandbox id.
func lock(ctx context.Context, env hostenv.Env, id string) (unlock func(), err error) {
	return state.Lock(ctx, env, "cancel-"+key(id))
}

// ownClaim is the context key of an exec's own file.
type ownClaim struct{}

// Enter registers an exec in sandbox id, and returns a context that Cancel ends.
// It waits for a cancel that is under way, which is thus never this exec's.
// Without a state directory it registers nothing: the provider's Interrupt is
// then what ends the exec.
func Enter(ctx context.Context, env hostenv.Env, id, namespace string) (_ context.Context, leave func()) {
	unlock, err := lock(ctx, env, id)
	if err != nil {
		return ctx, func() {}
	}
	defer unlock()
	claim, err := state.AwaitClaim(ctx, env, folder, key(id)+"-"+key(namespace)+"-"+sandbox.NewID(sandbox.Docker))
	if err != nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, ownClaim{}, claim.Path()))
	go func() {
		for ; ctx.Err() == nil; time.Sleep(poll) {
			if reason, err := os.ReadFile(claim.Path() + requestSuffix); err == nil {
				cancel(&Cancelled{Reason: string(reason)})
			}
		}
	}()
	return ctx, func() {
		cancel(nil)
		remove(claim)
	}
}

// remove removes an exec's file, and any request beside it.
func remove(claim *state.Claim) {
	claim.Release()
	_ = os.Remove(claim.Path() + requestSuffix)
}

// Cancel cancels the execs in sandbox id, waits for them to end, and returns how
// many did. A namespace narrows it to those that entered with it. It then calls
// rest, before any new exec can enter.
func Cancel(
	ctx context.Context, env hostenv.Env, id, namespace, reason string, rest func() error,
) (ended int, err error) {
	unlock, err := lock(ctx, env, id)
	if err != nil {
		return 0, rest()
	}
	defer unlock()
	prefix := key(id)
	if namespace != "" {
		prefix += "-" + key(namespace)
	}
	execs, err := live(env, prefix)
	for _, path := range execs {
		err = errors.Join(err, state.WriteFile(path+requestSuffix, []byte(reason)))
	}
	waiting, stop := context.WithTimeout(ctx, endTimeout)
	defer stop()
	for _, path := range execs {
		if claim, _ := state.AwaitClaim(waiting, env, folder, filepath.Base(path)); claim != nil {
			ended++
			remove(claim)
		}
	}
	return ended, errors.Join(err, rest())
}

// ByCancel reports whether Cancel is what ended ctx.
func ByCancel(ctx context.Context) bool { return errors.As(context.Cause(ctx), new(*Cancelled)) }

// Alone reports whether sandbox id has no exec but that of ctx, which may have
// ended. No other can enter until release.
func Alone(ctx context.Context, env hostenv.Env, id string) (alone bool, release func()) {
	own, _ := ctx.Value(ownClaim{}).(string)
	// A Cancel that has the lock is waiting for us.
	waiting, stop := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer stop()
	release, err := lock(waiting, env, id)
	if err != nil {
		release = func() {}
	}
	execs, _ := live(env, key(id)) // the provider looks for other work too
	return !slices.ContainsFunc(execs, func(path string) bool { return path != own }), release
}

// Sweep removes the files of execs whose process was killed.
func Sweep(env hostenv.Env) { _, _ = live(env, "") }

// live returns the claims with this prefix that are held, and removes the rest.
func live(env hostenv.Env, prefix string) (paths []string, err error) {
	dir, err := state.Path(env, folder)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path, isRequest := strings.CutSuffix(filepath.Join(dir, entry.Name()), requestSuffix)
		if claim, err := state.TryClaim(path); claim != nil {
			remove(claim)
		} else if err == nil && !isRequest {
			paths = append(paths, path)
		}
	}
	return paths, err
}
