package box

import (
	"context"
	"time"

	"github.com/sandbox/sandbox/internal/sandbox"
)

// EgressLog is what a box's allowlist has let out and denied.
type EgressLog struct {
	Entries []EgressEntry `json:"entries"` // in order of first appearance
	Dropped uint64        `json:"dropped"` // connections whose entries gave way to newer ones
}

// EgressEntry counts the connections with one host, port and verdict.
type EgressEntry struct {
	Host    string    `json:"host"`
	Port    uint16    `json:"port"`
	Verdict string    `json:"verdict"`
	Reason  string    `json:"reason,omitempty"` // of the last one, unless it was allowed
	Count   uint64    `json:"count"`
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
	Seq     uint64    `json:"seq"` // the last one's place among all connections, from 1
}

// Egress returns the log of a box that has an allowlist, running or not.
func (b *Box) Egress(ctx context.Context) (EgressLog, error) {
	if b.kind != Docker {
		return EgressLog{}, sandbox.Unsupported(string(b.kind), "an allowlist")
	}
	log, err := b.client.docker.Egress(ctx, b.ID)
	entries := make([]EgressEntry, len(log.Entries))
	for i, e := range log.Entries {
		entries[i] = EgressEntry{e.Host, e.Port, string(e.Verdict), e.Reason, e.Count, e.First, e.Last, e.Seq}
	}
	return EgressLog{Entries: entries, Dropped: log.Dropped}, err
}
