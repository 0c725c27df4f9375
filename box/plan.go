package box

import (
	"context"

	"github.com/sandbox/sandbox/internal/provider"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// Plan tells what Create would install with Docker, and installs nothing.
func (c *Client) Plan(ctx context.Context, o CreateOptions) (Plan, error) {
	req, err := o.request(c.env)
	if err != nil {
		return Plan{}, err
	}
	planner, err := provider.As[sandbox.Planner](c.providers, o.Provider, "planning an install")
	if err != nil {
		return Plan{}, err
	}
	plan, err := planner.Plan(ctx, req)
	if err != nil {
		return Plan{}, err
	}
	tell(o.Progress).End(true)
	return plan, nil
}
