package wire

// SnapshotFile holds a box's files as they were when it was made. Once it is written it passes to root.
const SnapshotFile = InitDir + "/snapshot.tar"

// Snapshot asks for some roots to be saved in SnapshotFile, and then for some to be restored from it.
type Snapshot struct {
	Save    []Root `json:",omitzero"`
	Restore []Root `json:",omitzero"`
}

// A Root is a volume of a box, or of one of its services.
type Root struct {
	Name string // in the snapshot
	Dir  string
	// Shared, for an overlay, is where its lower layer is. What is unchanged from that is only named in a snapshot.
	Shared string `json:",omitzero"`
}

// The names of a box's own roots.
const (
	RepoRoot = "repo"
	HomeRoot = "home"
)

// Discarded is what a restore prints, in JSON: the files and whole folders that it had to put back or remove.
type Discarded struct {
	Count int
	Paths []string // the first of them, each below its root's name
}
