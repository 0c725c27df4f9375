package sandbox

import (
	"context"
	"fmt"
)

// Report is what a repository did while it was set up. The JSON form is stored
// in a label of the image.
type Report struct {
	// Recorded is false for an image with no install, or one from before reports.
	Recorded bool      `json:"recorded,omitempty"`
	Guarded  bool      `json:"guarded,omitempty"`
	Hosts    []Contact `json:"hosts,omitempty"` // the denied ones first
	Scripts  []string  `json:"scripts,omitempty"`
	Blocked  []string  `json:"blocked,omitempty"` // the packages whose script the manager did not run
	// ScriptsWatched is false where those two may lack a package.
	ScriptsWatched bool `json:"scriptsWatched,omitempty"`
	// BaitWatched is false where the file system does not record reads.
	BaitWatched bool     `json:"baitWatched,omitempty"`
	Bait        []string `json:"bait,omitempty"`
	// BaitBy has, for a file of Bait, the packages whose scripts were running when it was read.
	BaitBy map[string][]string `json:"baitBy,omitempty"`
	// Unknown is true for an image from before reports.
	Unknown bool `json:"-"`
	// Changed are tracked files. Each box has its own, since its build makes them.
	Changed        []string `json:"-"`
	ChangesWatched bool     `json:"-"`
}

// A Contact counts a guarded job's connections to one endpoint that had one verdict.
type Contact struct {
	Endpoint string   `json:"endpoint"`
	Verdict  string   `json:"verdict"`
	Count    uint64   `json:"count"`
	Packages []string `json:"packages,omitempty"` // whose scripts asked, where that is known
	// Reason says why it was denied or not reached, and Advice how to get past a denial.
	Reason string `json:"-"`
	Advice string `json:"-"`
}

// An Attempt is a Contact as results have it.
type Attempt struct {
	Host    string `json:"host"`    // HOST:PORT
	Verdict string `json:"verdict"` // "allowed", "denied", or "failed" for one that was not reached
	Count   uint64 `json:"count"`
	// Packages are those whose scripts asked, where they said so.
	Packages []string `json:"packages,omitempty"`
}

// Attempt leaves out what only an error needs.
func (c Contact) Attempt() Attempt { return Attempt{c.Endpoint, c.Verdict, c.Count, c.Packages} }

// The verdicts on a connection that the guard refused, and on one that it could not make.
const (
	Denied = "denied"
	Failed = "failed"
)

// Obstacles has a line, after a line break, for each of the first few contacts that did not get through.
func Obstacles(contacts []Contact) (lines string) {
	const most = 3
	for _, c := range contacts[:min(len(contacts), most)] {
		if what := map[string]string{Denied: "denied", Failed: "could not reach"}[c.Verdict]; what != "" {
			lines += fmt.Sprintf("\nthe guard %s %s: %s", what, c.Endpoint, c.Reason)
		}
	}
	return lines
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

// Synced is a box after a Sync or an Add.
type Synced struct {
	ID           string   `json:"id"`
	Image        string   `json:"image"`
	ContainerID  string   `json:"containerId"`
	ChangedFiles []string `json:"changedFiles"` // by an Add
	Notes        []string `json:"notes"`
	Warnings     []string `json:"-"` // those of Notes that are owed on stderr too
}
