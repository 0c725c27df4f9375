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
	Hit         bool // the dependencies were in the cache
	Notes       []string
	// Warnings are notes that are owed on stderr too: a fallback, or weaker
	// isolation than usual. The command line adds them to Notes.
	Warnings []string
}

// Outcome is how a command ended.
type Outcome struct {
	ExitCode  int                   // the command's own; ignored when KilledBy is set
	KilledBy  dockerexec.KillReason // why we ended it, if we did
	OOMKilled bool
	// DiskExceeded means that the disk limit killed the command.
	DiskExceeded bool
	// Notice says what became of a command that we ended, as one line with no
	// program name. It closes the command's stderr.
	Notice      string
	DeniedHosts []string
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

// State is the condition of an Entry.
type State string

// The states that every provider shares. A service may report others.
const (
	Running State = "running"
	Stopped State = "stopped"
	Expired State = "expired" // its TTL is over
	Kept    State = "kept"    // a source volume without a box
	Leaked  State = "leaked"  // parts of a sandbox that is not whole
)

// Entry is one row of a listing.
type Entry struct {
	ID       string
	Name     string
	Provider string
	Source   string
	Commit   string
	State    State
	Network  string
	Created  time.Time
	Expires  time.Time
	// KeptUntil is when its files may be removed, if it expires.
	KeptUntil time.Time
	Owner     string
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
		return fmt.Sprintf("could not stop sandbox %s after %s, so the command may still be running: %v", id, after, failure)
	}
	return fmt.Sprintf("stopped sandbox %s after %s.", id, after)
}
