package cli

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/hostenv"
	"github.com/sandbox/sandbox/internal/image"
	"github.com/sandbox/sandbox/internal/provider/daytona"
	"github.com/sandbox/sandbox/internal/provider/docker"
	"github.com/sandbox/sandbox/internal/provider/local"
	"github.com/sandbox/sandbox/internal/provider/tfy"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/state"
)

const defaultKeepBytes = 1 << 20

// A session is what a command works with: the environment's settings, and the
// providers that follow from them.
type session struct {
	progress  *progress
	engine    *container.Engine
	images    *image.Store
	docker    *docker.Provider
	keepBytes int64 // of each stream of an exec

	cloneTimeout time.Duration // zero is the provider's default
}

// newSession reads the environment, and calls nothing.
func newSession(verbose bool) (s *session, err error) {
	s = &session{progress: newProgress(verbose)}
	if s.engine, err = container.FromEnv(os.Environ()); err != nil {
		return nil, err
	}
	if verbose {
		s.engine.Docker.Trace = s.progress.trace
	}
	if s.images, err = image.NewStore(s.engine); err != nil {
		return nil, err
	}
	keep, keepErr := envNumber("CA_SANDBOX_EXEC_MAX_BYTES", 0, defaultKeepBytes)
	clone, cloneErr := envNumber("CA_SANDBOX_CLONE_TIMEOUT_MS", 1, 0)
	read, readErr := envNumber("CA_SANDBOX_CP_TIMEOUT_MS", 1, 0)
	s.keepBytes, s.cloneTimeout = keep, time.Duration(clone)*time.Millisecond
	s.docker = docker.New(s.engine, s.images, docker.Timeouts{
		Clone: s.cloneTimeout, Read: time.Duration(read) * time.Millisecond,
	})
	return s, cmp.Or(keepErr, cloneErr, readErr)
}

func envNumber(name string, least, unset int64) (int64, error) {
	value := strings.TrimSpace(os.Getenv(name))
	if value == "" {
		return unset, nil
	}
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil || n < least || n > math.MaxInt64/int64(time.Millisecond) {
		return 0, sandbox.Usagef("%s must be a whole number, %d or more (got '%s')", name, least, value)
	}
	return n, nil
}

// provider returns the provider of this name; empty is docker.
func (s *session) provider(name string) (sandbox.Provider, error) {
	switch name {
	case sandbox.Local:
		folders, err := local.New(s.engine.Env, s.engine.Namespace)
		if err != nil {
			return nil, err
		}
		folders.CloneTimeout = s.cloneTimeout
		return folders, nil
	case sandbox.Daytona:
		return daytona.New(s.engine.Env, s.engine.Namespace)
	case sandbox.TFY:
		return tfy.New(s.engine.Env)
	}
	return s.docker, nil
}

// A target is one sandbox, and the provider that keeps it.
type target struct {
	sandbox.Provider
	id        string
	kind      string // the provider's name
	namespace string
	env       hostenv.Env
}

func (s *session) target(id string) (target, error) {
	kind, _ := sandbox.ProviderOf(id)
	provider, err := s.provider(kind)
	return target{provider, id, kind, s.engine.Namespace, s.engine.Env}, err
}

// resolve finds the sandbox that an id or a name stands for. An id costs no
// call. Text that names nothing is taken for an id of docker's, and is returned
// as one even if the search failed.
func (s *session) resolve(ctx context.Context, ref string) (target, error) {
	if _, isID := sandbox.ProviderOf(ref); isID {
		return s.target(ref)
	}
	id, searchErr := s.lookup(ctx, ref)
	t, err := s.target(cmp.Or(id, ref))
	return t, cmp.Or(searchErr, err)
}

// lookup returns the id of the sandbox with this name, or nothing. It asks the
// nearest provider first, and a service only if there is a key for it.
func (s *session) lookup(ctx context.Context, name string) (string, error) {
	var firstErr error
	for _, search := range []func() (string, error){
		func() (string, error) { return s.named(ctx, sandbox.Local, name) },
		func() (string, error) { return s.docker.Lookup(ctx, name) },
		func() (string, error) { return s.named(ctx, sandbox.Daytona, name) },
	} {
		id, err := search()
		if id != "" {
			return id, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return "", firstErr
}

func (s *session) named(ctx context.Context, provider, name string) (string, error) {
	lister, unusable := s.lister(provider)
	if unusable != nil {
		return "", nil //nolint:nilerr // A provider that is not set up has no sandboxes.
	}
	entries, err := lister.List(ctx)
	for _, entry := range entries {
		if entry.Name == name {
			return entry.ID, nil
		}
	}
	return "", err
}

func (s *session) lister(name string) (sandbox.Lister, error) {
	provider, err := s.provider(name)
	if err != nil {
		return nil, err
	}
	if lister, ok := provider.(sandbox.Lister); ok {
		return lister, nil
	}
	return nil, sandbox.Unsupported(name, "finding its sandboxes")
}

// listers returns the provider that was named, or else those that cost nothing.
func (s *session) listers(name string) ([]sandbox.Lister, error) {
	if name != "" {
		lister, err := s.lister(name)
		return []sandbox.Lister{lister}, err
	}
	folders, err := s.lister(sandbox.Local)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, state.ErrNoDir) {
		return []sandbox.Lister{s.docker}, nil
	}
	return []sandbox.Lister{s.docker, folders}, err
}
