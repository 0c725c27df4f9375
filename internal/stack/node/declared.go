package node

import (
	"encoding/json"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/declared"
	"github.com/sandbox/sandbox/internal/stack/markup"
)

func readers(manifests []stack.File) declared.Readers {
	own := map[string]bool{}
	for _, src := range stack.TextsOf(manifests, manifestName) {
		own[markup.Lenient(markup.JSON, src).Get("name").Text()] = true
	}
	return declared.Readers{
		manifestName: func(src string) []string { return manifestFacts(markup.Lenient(markup.JSON, src), own) },
		pnpmSettings: declared.Fields(markup.YAML,
			"packages", "catalog", "catalogs", "overrides", "patchedDependencies", "packageExtensions"),
		"pnpm-lock.yaml": declared.Matching(`(?m)^ +(?:['"]?[/@\w][^\s:]*[@/]\d\S*:|(?:version|resolution): .*|\S+: \d\S*)`),
		"yarn.lock":      declared.Matching(`(?m)^ +(?:resolved .*|resolution: "[^"]*@(?:npm|patch|git|https?)\b.*)`),
		"bun.lock":       declared.Matching(`(?m)^ +"[^"]+": \["[^"]*"`),

		"package-lock.json npm-shrinkwrap.json": packageLock,
	}
}

// manifestFacts leaves out the versions of the repository's own packages, which a release changes.
func manifestFacts(doc *markup.Node, own map[string]bool) []string {
	facts := declared.Pick(doc, "workspaces", "overrides", "resolutions", "patchedDependencies", "catalog", "catalogs",
		"pnpm.overrides", "pnpm.patchedDependencies", "pnpm.packageExtensions")
	// A box has the development dependencies too, so a move between these changes nothing.
	for _, table := range doc.Select(dependencyFields...).Items() {
		for _, name := range table.Keys() {
			if own[name] && name != doc.Get("name").Text() {
				facts = append(facts, name)
			} else {
				facts = append(facts, name+" "+table.Get(name).Text())
			}
		}
	}
	return facts
}

// lockTree is how the first format of package-lock.json nests its entries.
type lockTree struct {
	Version, Integrity string
	Dependencies       map[string]lockTree
}

func (t lockTree) facts() (facts []string) {
	for name, dependency := range t.Dependencies {
		facts = append(append(facts, name+" "+dependency.Version+" "+dependency.Integrity), dependency.facts()...)
	}
	return facts
}

func packageLock(src string) (facts []string) {
	var lock struct {
		lockTree
		Packages map[string]struct {
			Version, Integrity string
			Link               bool
		}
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
