package box

import (
	"context"

	"github.com/sandbox/sandbox/internal/sandbox"
)

// Egress returns the log of a box that has an allowlist, running or not.
func (b *Box) Egress(ctx context.Context) (EgressLog, error) {
	logger, err := capability[sandbox.EgressLogger](b, "an allowlist")
	if err != nil {
		return EgressLog{}, err
	}
	return logger.Egress(ctx, b.ID)
}
