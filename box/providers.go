package box

import (
	"cmp"
	"context"
	"errors"

	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/provider/local"
	"github.com/sandbox/sandbox/internal/provider/remote/daytona"
	"github.com/sandbox/sandbox/internal/provider/remote/tfy"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// Provider is a place where boxes live.
type Provider string

// The providers. Where one must be chosen, empty is Docker.
const (
	Docker  Provider = sandbox.Docker
	Local   Provider = sandbox.Local
	Daytona Provider = sandbox.Daytona
	TFY     Provider = sandbox.TFY
)

func (c *Client) provider(name Provider) (sandbox.Provider, error) {
	switch name {
	case Docker, "":
		return c.docker, nil
	case Local:
		folders, err := local.New(c.env, c.engine.Namespace)
		if err != nil {
			return nil, err
		}
		folders.CloneTimeout = c.cloneTimeout
		return folders, nil
	case Daytona:
		return daytona.New(c.env, c.engine.Namespace)
	case TFY:
		return tfy.New(c.env)
	}
	return nil, sandbox.Usagef("unknown provider '%s'", name)
}

// able returns b's provider as one of the seam's optional interfaces, or the
// refusal of what that interface does.
func able[T any](b *Box, what string) (T, error) {
	provider, ok := b.provider.(T)
	if !ok {
		return provider, sandbox.Unsupported(string(b.kind), what)
	}
	return provider, nil
}

// Open returns the box that an id or a name stands for. An id costs no call, and
// a box that does not exist is reported by its first use, as ErrNotFound.
func (c *Client) Open(ctx context.Context, ref string) (*Box, error) {
	b, err := c.find(ctx, ref)
	if err != nil {
		return nil, err
	}
	return b, nil
}

// find takes text that names nothing for an id of docker's, and returns it as
// one even if the search failed.
func (c *Client) find(ctx context.Context, ref string) (*Box, error) {
	if ref == "" { // to a provider it could mean every box
		return nil, sandbox.Usagef("requires a sandbox <id>")
	}
	var searchErr error
	if _, isID := sandbox.ProviderOf(ref); !isID {
		var id string
		id, searchErr = c.lookup(ctx, ref)
		ref = cmp.Or(id, ref)
	}
	kind, _ := sandbox.ProviderOf(ref)
	provider, err := c.provider(Provider(kind))
	if err != nil {
		return nil, err
	}
	return &Box{ID: ref, client: c, provider: provider, kind: Provider(kind)}, searchErr
}

// lookup returns the id of the box with this name, or nothing. It asks the
// nearest provider first, and a service only if there is a key for it.
func (c *Client) lookup(ctx context.Context, name string) (string, error) {
	var firstErr error
	for _, search := range []func() (string, error){
		func() (string, error) { return c.named(ctx, Local, name) },
		func() (string, error) { return c.docker.Lookup(ctx, name) },
		func() (string, error) { return c.named(ctx, Daytona, name) },
	} {
		id, err := search()
		if id != "" {
			return id, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return "", firstErr
}

func (c *Client) named(ctx context.Context, provider Provider, name string) (string, error) {
	lister, unusable := c.lister(provider)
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

func (c *Client) lister(name Provider) (sandbox.Lister, error) {
	provider, err := c.provider(name)
	if err != nil {
		return nil, err
	}
	if lister, ok := provider.(sandbox.Lister); ok {
		return lister, nil
	}
	return nil, sandbox.Unsupported(string(name), "finding its sandboxes")
}

// listers returns the provider that was named, or else those that cost nothing.
func (c *Client) listers(name Provider) ([]sandbox.Lister, error) {
	if name != "" {
		lister, err := c.lister(name)
		return []sandbox.Lister{lister}, err
	}
	folders, err := c.lister(Local)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, state.ErrNoDir) {
		return []sandbox.Lister{c.docker}, nil
	}
	return []sandbox.Lister{c.docker, folders}, err
}
