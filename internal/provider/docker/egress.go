package docker

import (
	"context"
	"fmt"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/egress"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// Egress implements sandbox.EgressLogger.
func (p *Provider) Egress(ctx context.Context, id string) (sandbox.EgressLog, error) {
	journal, err := egress.ReadLog(ctx, p.engine, id)
	log := sandbox.EgressLog{Entries: []sandbox.EgressEntry{}, Dropped: journal.Dropped}
	for _, e := range journal.Entries {
		log.Entries = append(log.Entries, sandbox.EgressEntry{
			Host: e.Host, Port: e.Port, Verdict: e.Verdict, Reason: e.Reason,
			Count: e.Count, First: e.First, Last: e.Last, Seq: e.Seq,
		})
	}
	if !container.IsMissing(err) {
		return log, p.engine.WhyUnavailable(ctx, err)
	}
	if _, err := p.find(ctx, id); err != nil {
		return log, err
	}
	return log, sandbox.WithHint(fmt.Errorf("sandbox '%s' has no allowlist", id),
		"a sandbox gets one from `sandbox create --net allowlist --experimental --allow HOST`")
}
