package sandbox

import (
	"context"
	"slices"
)

// Report is what a repository did while it was set up. The JSON form is stored
// in a label of the image.
type Report struct {
	// Recorded is false for an image with no install, or one from before reports.
	Recorded bool      `json:"recorded,omitempty"`
	Guarded  bool      `json:"guarded,omitempty"`
	Hosts    []Contact `json:"hosts,omitempty"` // the denied ones first
	Scripts  []string  `json:"scripts,omitempty"`
	// BaitWatched is false where the file system does not record reads.
	BaitWatched bool     `json:"baitWatched,omitempty"`
	Bait        []string `json:"bait,omitempty"`
	// Changed are tracked files. Each box has its own, since its build makes them.
	Changed []string `json:"-"`
}

// A Contact counts a guarded job's connections to one endpoint that had one verdict.
type Contact struct {
	Endpoint string `json:"endpoint"`
	Verdict  string `json:"verdict"`
	Count    uint64 `json:"count"`
}

// Denied is the verdict on a connection that the guard refused.
const Denied = "denied"

// DeniedAmong names the endpoints that were refused.
func DeniedAmong(contacts []Contact) (endpoints []string) {
	for _, c := range contacts {
		if c.Verdict == Denied && !slices.Contains(endpoints, c.Endpoint) {
			endpoints = append(endpoints, c.Endpoint)
		}
	}
	return endpoints
}

// A Reporter knows what each sandbox's install did.
type Reporter interface {
	Report(ctx context.Context, id string) (Report, error)
}

// A Syncer can give a sandbox the dependencies that its manifests now name. The
// sandbox keeps its id, its files and its network policy; after a failure it is as it was.
type Syncer interface {
	Sync(ctx context.Context, req SyncRequest) (Synced, error)
}

// SyncRequest names a sandbox, and the packages to add to its manifests first, if any.
type SyncRequest struct {
	ID       string
	Packages []string
	Dev      bool
	// Stack and Dir choose the project that gets the packages, where there are several.
	Stack, Dir string

	Guard
	CAFile string
	// Approve is shown how the files that would reach the network differ from the
	// last install's, if they do. Its error ends the sync.
	Approve  func(ctx context.Context, changes string) error
	Progress Progress
}

// Synced is the result of a sync.
type Synced struct {
	Created
	Changed []string // the files that adding packages rewrote
}
