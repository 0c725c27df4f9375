package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
)

// Created is the result of a create. A provider
// leaves empty what it has no counterpart for.
type Created struct {
	ID          string
	VolumeName  string
	Image       string
	ContainerID string
	Commit      string
	AsOf        string // as in Settings
	Hit         bool   // the dependencies were in the cache
	Contents    Contents
	Notes       []string
	// Warnings are notes that are owed on stderr too: a fallback, or weaker
	// isolation than usual. The command line adds them to Notes.
	Warnings []string
}

// Outcome is how a command ended. A cancel and a timeout are outcomes, not errors.
// A provider sets ExitCode, KilledBy, Notice, OOMKilled, DiskExceeded and DeniedHosts.
type Outcome struct {
	// ExitCode is the command's own. With KilledBy the library makes it 124 after a
	// timeout, 130 after a cancel and 1 after an overflow.
	ExitCode       int
	Stdout, Stderr string
	Truncated      bool // there was more output than Stdout and Stderr hold
	Duration       time.Duration

	KilledBy dockerexec.KillReason // why we ended the command, if we did
	// Notice says what then became of it, or why the box made it fail, as one line
	// with no program name. It closes the command's stderr.
	Notice       string
	CancelReason string // as given to Cancel
	OOMKilled    bool
	DiskExceeded bool       // the disk limit killed it
	DeniedHosts  []string   // what an allowlist refused while it ran
	ToolCalls    []ToolCall // in the order that they began
}

// Events are the keys of a command's JSON that appear only when their event happened.
type Events struct {
	TimedOut     bool     `json:"timedOut,omitempty"`
	Aborted      bool     `json:"aborted,omitempty"`
	Overflowed   bool     `json:"overflowed,omitempty"`
	OOMKilled    bool     `json:"oomKilled,omitempty"`
	DiskExceeded bool     `json:"diskExceeded,omitempty"` // the disk limit ended it; its files are kept
	CancelReason string   `json:"cancelReason,omitempty"`
	DeniedHosts  []string `json:"deniedHosts,omitempty"`
}

// Events returns what befell the command.
func (o Outcome) Events() Events {
	return Events{
		TimedOut: o.KilledBy == dockerexec.Timeout, Aborted: o.KilledBy == dockerexec.Abort,
		Overflowed: o.KilledBy == dockerexec.Overflow, OOMKilled: o.OOMKilled, DiskExceeded: o.DiskExceeded,
		CancelReason: o.CancelReason, DeniedHosts: o.DeniedHosts,
	}
}

// ToolCall is one call that a command asked for.
type ToolCall struct {
	Server string `json:"server"`
	Tool   string `json:"tool"`
	// Outcome is "ok", "error", "cancelled", or "refused" for one that was never sent.
	Outcome    string `json:"outcome"`
	DurationMs int64  `json:"durationMs"`
}

// Ended is the error for work of ours that was ended, and nil for work that ran
// to its own end.
func (o Outcome) Ended(ctx context.Context, timeout time.Duration) error {
	switch {
	case o.KilledBy == "":
		return nil
	case o.KilledBy == dockerexec.Overflow:
		return dockerexec.ErrOverflow
	case o.KilledBy == dockerexec.Timeout && ctx.Err() == nil:
		return fmt.Errorf("%w after %v", dockerexec.ErrTimeout, timeout)
	}
	return cmp.Or(context.Cause(ctx), errors.New("another process ended it"))
}

// Interrupted is what a Provider's Interrupt found and did.
type Interrupted struct {
	Execs int
	Notes []string // what it could not do
}

// The states of an Entry that every provider shares. A service may report others.
const (
	Running = "running"
	Stopped = "stopped"
	Expired = "expired" // its TTL is over
	Kept    = "kept"    // a source volume without a box
	Leaked  = "leaked"  // parts of a sandbox that is not whole
)

// Entry is one row of a listing.
type Entry struct {
	ID       string       `json:"id"`
	Name     string       `json:"name"`
	Provider ProviderName `json:"provider"`
	Source   string       `json:"source"`
	Commit   string       `json:"commit"`
	// State is "running", "stopped", "expired", "kept" for a volume without a box,
	// or "leaked" for parts of a box that is not whole. A service may report others.
	State   string    `json:"state"`
	Network string    `json:"network"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
	// KeptUntil is when the files of a box that expires may be removed.
	KeptUntil time.Time `json:"keptUntil,omitzero"`
	// DiskBytes is what the box holds beyond its shared image. It is nil unless it
	// was asked for and could be measured.
	DiskBytes *int64    `json:"diskBytes,omitempty"`
	Owner     string    `json:"-"`
	AsOf      string    `json:"-"`
	Overrides Overrides `json:"-"`
}

// Occasion names a kill in a Notice, after the word "after".
func Occasion(reason dockerexec.KillReason) string {
	switch reason {
	case dockerexec.Timeout:
		return "the exec deadline"
	case dockerexec.Overflow:
		return "an output overflow"
	}
	return "cancellation"
}

// DiskNotice is the Notice for a command that the disk limit killed.
const DiskNotice = "the disk limit ended the command. Its files are kept: delete some or copy them out; " +
	"create takes a higher --disk."

// KilledNotice is the Notice for a command whose own processes were seen to go.
func KilledNotice(after string) string { return "killed the command's processes after " + after + "." }

// StoppedNotice is the Notice for a command whose sandbox we stopped, or tried to.
func StoppedNotice(id, after string, failure error) string {
	if failure != nil {
		return fmt.Sprintf("could not stop sandbox %s after %s, so the command may still be running: %v",
			id, after, failure)
	}
	return fmt.Sprintf("stopped sandbox %s after %s.", id, after)
}
