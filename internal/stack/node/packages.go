package node

import (
	"encoding/json"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

var dependencyFields = []string{"dependencies", "devDependencies", "optionalDependencies", "peerDependencies"}

// idleFields need the source, describe the package, or are the settings of tools that no install runs.
var idleFields = strings.Fields(`scripts description keywords homepage bugs repository author contributors maintainers
	exports imports main module browser types typings typesVersions unpkg jsdelivr files sideEffects
	ava babel c8 commitlint eslintConfig eslintIgnore jest lint-staged mocha nyc prettier release size-limit tsd xo`)

// Where npm's lockfile has the version of the project.
var (
	lockedVersion = lazy.Regexp(`\A\{\s+(?:"name": ".*",\s+)?"version": "(.*)"`)
	rootVersion   = lazy.Regexp(`"": \{\s+(?:"name": ".*",\s+)?"version": "(.*)"`)
)

// withholdVersion is for a repository's only project, and does nothing if one of its own packages depends on it.
func (p *project) withholdVersion() {
	if name := p.root.Get("name").Text(); p.root.Get("version") != nil && !p.isLinkedTo && !p.dependsOn(name) {
		p.addOwnPackage(p.dir, true)
		if p.manager.name == npm {
			p.Withhold(p.file(p.manager.lockfile), stack.OwnVersion{lockedVersion(), rootVersion()})
		}
	}
}

func (p *project) dependsOn(name string) bool {
	for dir := range p.reached {
		for _, table := range p.manifest(dir).Select(dependencyFields...).Items() {
			if table.Get(name) != nil {
				return true
			}
		}
	}
	return false
}

// addOwnPackage gives the installer one of the repository's packages: its manifest without
// the idleFields, and stand-ins for its bins, which a manager links only if they exist.
func (p *project) addOwnPackage(dir string, withoutVersion bool) {
	file := path.Join(dir, manifestName)
	var fields map[string]json.RawMessage
	if p.packages[dir] == nil || json.Unmarshal([]byte(p.Text(file)), &fields) != nil {
		return // missing, or reported when it was parsed
	}
	for _, field := range idleFields {
		delete(fields, field)
	}
	if withoutVersion {
		fields["version"] = json.RawMessage(strconv.Quote(stack.NoVersion))
	}
	// A manager would refuse to run, or fetch another, over these. pnpm keeps
	// them in its lockfile, and is told by its settings not to.
	if p.manager.name != pnpm {
		delete(fields, "packageManager")
		delete(fields, "devEngines")
	}
	data, _ := json.MarshalIndent(fields, "", "  ")
	p.Put(file, string(data)+"\n")
	for _, bin := range p.bins(dir) {
		p.Stub(bin, "#!/usr/bin/env node\n")
	}
}

// bins returns the programs that a package offers.
func (p *project) bins(dir string) []string {
	return stack.AllWithin(dir, p.packages[dir].Select("bin", "bin.*").Texts()...)
}

var (
	localSpec = lazy.Regexp(`^(?:(file|link|portal):(.*)|()(\.\.?(?:/.*)?))$`)
	patchSpec = lazy.Regexp(`^patch:.*#(?:optional!)?(~/)?([^:&]+\.(?:patch|diff))`)
	inModules = lazy.Regexp(`(^|/)node_modules/`)
)

// addLocalDependencies takes in the archives, patches and folders that a package's dependencies name.
func (p *project) addLocalDependencies(dir string, claimed map[string]bool) {
	file := path.Join(dir, manifestName)
	for _, spec := range p.dependencySpecs(dir) {
		if m := patchSpec().FindStringSubmatch(spec); m != nil {
			base := dir
			if m[1] != "" {
				base = p.dir
			}
			p.AddExact(p.Local(file, base, m[2]))
		}
		m := localSpec().FindStringSubmatch(spec)
		if m == nil {
			continue
		}
		name := m[2] + m[4]
		if unescaped, err := url.PathUnescape(name); err == nil {
			name = unescaped
		}
		// The manager either copies a folder or links to it.
		target, copied := p.Local(file, dir, name), p.manager.name != npm && m[1] != "link" && m[1] != "portal"
		p.isLinkedTo = p.isLinkedTo || target == p.dir
		switch {
		case p.Has(target):
			p.AddExact(target)
			continue
		case !copied && !p.Has(target, manifestName):
			continue
		case !copied:
			p.packages[target] = p.manifest(target)
		case !p.reached[target]:
			p.addFolder(target)
		}
		// Only npm installs what a linked package needs in its turn.
		claimed[target] = claimed[target] || copied || p.manager.name == npm
		if !p.reached[target] && p.Err() == nil {
			p.reached[target] = true
			p.addLocalDependencies(target, claimed)
		}
	}
}

func (p *project) dependencySpecs(dir string) []string {
	manifest := p.manifest(dir)
	var specs []string
	for _, field := range dependencyFields {
		table := manifest.Get(field)
		if table.Kind() != markup.Table && len(table.Items()) > 0 {
			p.Fail(path.Join(dir, manifestName), "%s is not an object", field)
		}
		p.needsInstall = p.needsInstall || len(table.Keys()) > 0
		specs = append(specs, table.Select("*").Texts()...)
	}
	if dir != p.dir {
		return specs
	}
	overrides := manifest.Select("resolutions.*", "overrides.*", "pnpm.overrides.*")
	return slices.Concat(specs, overrides.Texts(), p.pnpm.Select("overrides.*").Texts())
}

// addFolder gives the installer the regular files of a folder.
func (p *project) addFolder(dir string) {
	var files, manifests []string
	for _, e := range p.Under(dir) {
		switch {
		case e.Link || inModules().MatchString(e.Path) || p.IsInput(e.Path):
		case path.Base(e.Path) == manifestName:
			manifests = append(manifests, e.Path)
		default:
			files = append(files, e.Path)
		}
	}
	p.AddExact(files...)
	p.AddText(manifests...)
}
