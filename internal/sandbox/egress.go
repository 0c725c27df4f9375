package sandbox

import (
	"context"
	"time"
)

// An EgressLogger keeps a log for each sandbox that has an allowlist.
type EgressLogger interface {
	// Egress works on a stopped sandbox too.
	Egress(ctx context.Context, id string) (EgressLog, error)
}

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
