package container

// The labels that are our only state on an engine. The first two are shared
// with the TypeScript tool, whose objects have none of the others.
const (
	LabelOurs      = "ca.sandbox"
	LabelID        = "ca.sandbox.id"
	LabelNamespace = "ca.sandbox.namespace"
	LabelRole      = "ca.sandbox.role"
	LabelName      = "ca.sandbox.name"
	LabelSource    = "ca.sandbox.source"
	LabelCommit    = "ca.sandbox.commit"
	LabelSettings  = "ca.sandbox.settings" // sandbox.Settings as JSON
	LabelExpires   = "ca.sandbox.expires"  // RFC 3339; of volumes only an owner's has it, so a kept one stays

	// LabelOurImage is on every image that we make, finished or not, and so on its containers.
	// Its value is the namespace that made it.
	LabelOurImage = "ca.sandbox.image"
	// LabelSnapshot is on a box that has wire.SnapshotFile.
	LabelSnapshot = "ca.sandbox.snapshot"
	// A box that has taken another's place says what the first one had: an image's id, and a list in JSON.
	LabelFirstImage = "ca.sandbox.first.image"
	LabelFirstEnv   = "ca.sandbox.first.env"
	// LabelShared has the namespace of a shared layer.
	LabelShared = "ca.sandbox.shared"
)

// Role is what a container or a volume is for.
type Role string

// The roles. Only a box is ever the target of an exec.
const (
	RoleBox     Role = "box" // also its source volume
	RoleClone   Role = "clone"
	RoleInstall Role = "install"
	RoleSetup   Role = "setup"
	RoleCopy    Role = "copy"
	RoleScratch Role = "scratch"
	RoleTrial   Role = "trial"
	RoleProxy   Role = "proxy"
	RoleRun     Role = "run"
	RoleGuard   Role = "guard" // the proxy of a clone or an install
	RoleService Role = "service"
	// RoleAnonymous marks a volume that goes with its container.
	RoleAnonymous Role = "anonymous"
)

// filters select the objects of a sandbox, or of all if id is empty.
func (e *Engine) filters(id string) []string {
	labels := []string{LabelOurs + "=1"}
	if id != "" {
		labels = append(labels, LabelID+"="+id)
	}
	if e.Namespace != "" {
		labels = append(labels, LabelNamespace+"="+e.Namespace)
	}
	return labels
}

func (e *Engine) labels(id string, role Role) []string {
	return append(e.filters(id), LabelRole+"="+string(role))
}
