package declared

import (
	"encoding/json"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
)

var pnpmWorkspace = fields(markup.YAML,
	"packages", "catalog", "catalogs", "overrides", "patchedDependencies", "packageExtensions")

func packageJSON(r *repository, src string) []string {
	doc := parse(markup.JSON, src)
	facts := pick(doc, "workspaces", "overrides", "resolutions", "patchedDependencies", "catalog", "catalogs",
		"pnpm.overrides", "pnpm.patchedDependencies", "pnpm.packageExtensions")
	// A box has the development dependencies too, so a move between these changes nothing.
	for _, field := range []string{"dependencies", "devDependencies", "optionalDependencies", "peerDependencies"} {
		for _, name := range doc.Get(field).Keys() {
			if r.own[ownPackage{stack.Node, name}] && name != doc.Get("name").Text() {
				facts = append(facts, name)
			} else {
				facts = append(facts, name+" "+doc.Get(field, name).Text())
			}
		}
	}
	return facts
}

type lockEntry struct {
	Version, Integrity string
	Link               bool
}

// lockTree is how the first format of package-lock.json nests its entries.
type lockTree struct {
	lockEntry
	Dependencies map[string]lockTree
}

func (t lockTree) facts() (facts []string) {
	for name, dependency := range t.Dependencies {
		facts = append(append(facts, name+" "+dependency.Version+" "+dependency.Integrity), dependency.facts()...)
	}
	return facts
}

func packageLock(_ *repository, src string) (facts []string) {
	var lock struct {
		lockTree
		Packages map[string]lockEntry
	}
	if src != "" && json.Unmarshal([]byte(src), &lock) != nil {
		return []string{src} // a new box would fail to install
	}
	if lock.Packages == nil {
		return lock.facts()
	}
	for folder, entry := range lock.Packages {
		if strings.Contains(folder, "node_modules/") && !entry.Link {
			facts = append(facts, folder+" "+entry.Version+" "+entry.Integrity)
		}
	}
	return facts
}
