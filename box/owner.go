package box

import (
	"context"
	"time"

	"github.com/sandbox/sandbox/internal/provider"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// Own returns a value for CreateOptions.Owner. The Docker boxes that get it stop, with
// their files intact, when the Client is closed or its process dies in any way.
// A later Client can then Reclaim them by the same group, which is any text.
func (c *Client) Own(group string) (owner string, err error) {
	owning, err := provider.As[sandbox.Owner](c.providers, "", "an owner")
	if err != nil {
		return "", err
	}
	return owning.Own(group)
}

// Reclaim makes this Client the owner of a group's boxes whose owners have gone, and
// returns them, newest first. It starts none, and leaves out those that are in use.
func (c *Client) Reclaim(ctx context.Context, group string) ([]Info, error) {
	owning, err := provider.As[sandbox.Owner](c.providers, "", "an owner")
	if err != nil {
		return nil, err
	}
	entries, err := owning.Reclaim(ctx, group)
	return newestFirst(entries), err
}

// Renew starts a box afresh, whether it has expired or not, to stop after ttl. Its
// processes end, and its id and its files stay.
func (b *Box) Renew(ctx context.Context, ttl time.Duration) error {
	expirer, err := capability[sandbox.Expirer](b, "--ttl")
	if ttl <= 0 {
		return sandbox.Usagef("--ttl must be positive")
	}
	if err == nil {
		_, err = expirer.Renew(ctx, b.ID, ttl)
	}
	return err
}
