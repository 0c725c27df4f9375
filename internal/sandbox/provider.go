// Package sandbox is the seam between the library and the places where a
// sandbox can live: the Provider interface, its requests, results and errors.
package sandbox

import (
	"context"
	"io"
)

// Paths that are the same in every container that holds a repository.
const (
	RepoDir = "/work/repo"
	DepsDir = "/deps"
	HomeDir = "/home/sbx"
)

// A Provider keeps sandboxes, which provision.Provider also makes. It refuses a request
// that it cannot enforce, and never carries out a weaker one instead.
type Provider interface {
	// Exec runs a command at most once, first starting the sandbox if it is
	// stopped. A cancel, a timeout and an overflow are outcomes, not errors.
	Exec(ctx context.Context, req ExecRequest) (Outcome, error)

	// CopyOut writes path to w as a tar stream rooted at its last element, or
	// at "." if it ends in "/." or is ".". A relative path starts at the
	// repository. The stream is untrusted.
	CopyOut(ctx context.Context, id, path string, w io.Writer) error

	// Interrupt ends the execs that no process of ours on this machine is
	// waiting for. With none running it changes nothing.
	Interrupt(ctx context.Context, id string) (Interrupted, error)

	// Destroy removes a sandbox and checks that it is gone. It outlives a
	// cancel of ctx. An unknown id is not a failure.
	Destroy(ctx context.Context, req DestroyRequest) (Teardown, error)
}

// A Sheller can attach the user's streams to a shell in a sandbox.
type Sheller interface {
	Shell(ctx context.Context, req ShellRequest) (Outcome, error)
}

// A Stopper can stop a sandbox and start it again, files intact. Both succeed
// when there is nothing to do.
type Stopper interface {
	Stop(ctx context.Context, id string) error
	Start(ctx context.Context, req StartRequest) (notes []string, err error)
}

// A Lister can find its sandboxes without being told their ids.
type Lister interface {
	// List never reports a failed listing as an empty one.
	List(ctx context.Context) ([]Entry, error)
	Prune(ctx context.Context, req PruneRequest) (Teardown, error)
}

// A Finder is a Lister that can find one sandbox at less cost, or by more than its name.
type Finder interface {
	// Lookup returns the id of the sandbox that ref stands for, or nothing.
	Lookup(ctx context.Context, ref string) (id string, err error)
}

// An Owner ties sandboxes to this process: they stop when it ends, or at Close.
type Owner interface {
	// Own returns a new value for Settings.Owner, in a group.
	Own(group string) (owner string, err error)
	// Reclaim takes over a group's sandboxes whose owners have gone, and returns those not in use.
	Reclaim(ctx context.Context, group string) ([]Entry, error)
}

// A Closer holds something between calls.
type Closer interface{ Close() }
