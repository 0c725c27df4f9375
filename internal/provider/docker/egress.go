package docker

import (
	"context"
	"fmt"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/egress"
	"github.com/sandbox/sandbox/internal/sandbox"
)

func (p *Provider) deniedSince(ctx context.Context, id, mark string) []string {
	// The command has run, and an unreadable log must not cost its result.
	denied, _ := egress.DeniedSince(ctx, p.engine, id, mark)
	return denied
}

// Egress returns what a sandbox's proxy has allowed and denied.
func (p *Provider) Egress(ctx context.Context, id string) (egress.Log, error) {
	log, err := egress.ReadLog(ctx, p.engine, id)
	if !container.IsMissing(err) {
		return log, p.engine.WhyUnavailable(ctx, err)
	}
	if _, err := p.find(ctx, id); err != nil {
		return log, err
	}
	return log, sandbox.WithHint(fmt.Errorf("sandbox '%s' has no allowlist", id),
		"a sandbox gets one from `sandbox create --net allowlist --experimental --allow HOST`")
}
