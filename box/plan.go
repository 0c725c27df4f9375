package box

import (
	"context"

	"github.com/sandbox/sandbox/internal/provider"
	"github.com/sandbox/sandbox/internal/provider/provision"
)

// Plan tells what Create would install with Docker, and installs nothing.
func (c *Client) Plan(ctx context.Context, o CreateOptions) (Plan, error) {
	resolved, err := c.resolve(o)
	if err != nil {
		return Plan{}, err
	}
	planner, err := provider.As[provision.Planner](c.providers, o.Provider, "planning an install")
	if err != nil {
		return Plan{}, err
	}
	plan, err := planner.Plan(ctx, resolved)
	if err != nil {
		return Plan{}, err
	}
	plan.Decisions = append(plan.Decisions, resolved.Decisions...)
	tell(o.Progress).End(true)
	return plan, nil
}
