package stack

import (
	"encoding/json"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/shell"
	"github.com/sandbox/sandbox/internal/stack/markup"
)

// installEvents are the scripts that a manager runs for a package of the repository, in order.
var installEvents = []string{"preinstall", "install", "postinstall", "prepare"}

// addOwnPackage gives the installer one of the repository's packages: its
// manifest without the scripts that need the source, and stand-ins for its bins,
// which a manager links only if they exist.
func (p *planner) addOwnPackage(dir string, manifest *markup.Node) {
	file := path.Join(dir, "package.json")
	var fields, scripts map[string]json.RawMessage
	if json.Unmarshal([]byte(p.text(file)), &fields) != nil || fields == nil {
		return // missing, or reported when it was parsed
	}
	if json.Unmarshal(fields["scripts"], &scripts) == nil {
		for _, event := range slices.Concat(installEvents, []string{"prepublish", "preprepare", "postprepare", "dependencies", "pnpm:devPreinstall"}) {
			delete(scripts, event)
		}
		fields["scripts"], _ = json.Marshal(scripts)
	}
	// A manager would refuse to run, or fetch another, over these.
	delete(fields, "packageManager")
	delete(fields, "devEngines")
	data, _ := json.Marshal(fields)
	p.put(file, string(data)+"\n")

	bin := manifest.Get("bin")
	targets := bin.Texts()
	for _, name := range bin.Keys() {
		targets = append(targets, bin.Get(name).Text())
	}
	for _, name := range targets {
		if target, inside := within(dir, name); inside {
			p.stub(target, "#!/usr/bin/env node\n")
		}
	}
}

// A localPackage is a dependency on a folder of the repository.
type localPackage struct {
	dir string
	// copied is set where the manager copies the folder, and does not link to it.
	copied bool
}

var (
	localSpec  = lazy.Regexp(`^(?:(file|link|portal):(.*)|()(\.\.?(?:/.*)?))$`)
	patchSpec  = lazy.Regexp(`^patch:.*#(?:optional!)?(~/)?([^:&]+\.(?:patch|diff))`)
	notModules = lazy.Regexp(`(^|/)node_modules/`)
)

// addLocalPackages makes inputs of the files that a package's dependencies
// name, and returns the folders among them.
func (p *planner) addLocalPackages(n *nodeProject, dir string, manifest *markup.Node) []localPackage {
	file := path.Join(dir, "package.json")
	var locals []localPackage
	for _, spec := range p.dependencySpecs(n, dir, manifest) {
		if m := patchSpec().FindStringSubmatch(spec); m != nil {
			base := dir
			if m[1] != "" {
				base = n.dir
			}
			if patch, ok := p.local(file, base, m[2]); ok {
				p.addExact(patch)
			}
		}
		m := localSpec().FindStringSubmatch(spec)
		if m == nil {
			continue
		}
		name := m[2] + m[4]
		if unescaped, err := url.PathUnescape(name); err == nil {
			name = unescaped
		}
		target, ok := p.local(file, dir, name)
		switch copied := n.manager.name != "npm" && m[1] != "link" && m[1] != "portal"; {
		case !ok:
		case p.has(target):
			p.addExact(target)
		case copied:
			p.addFolder(target)
			locals = append(locals, localPackage{target, true})
		case p.has(target, "package.json"):
			locals = append(locals, localPackage{dir: target})
		}
	}
	return locals
}

func (p *planner) dependencySpecs(n *nodeProject, dir string, manifest *markup.Node) []string {
	var tables []*markup.Node
	for _, field := range dependencyFields {
		table := manifest.Get(field)
		if table.Kind() != markup.Table && len(table.Items()) > 0 {
			p.fail(path.Join(dir, "package.json"), "%s is not an object", field)
		}
		n.needs = n.needs || len(table.Keys()) > 0
		tables = append(tables, table)
	}
	if dir == n.dir {
		tables = append(tables, manifest.Get("resolutions"), manifest.Get("overrides"), manifest.Get("pnpm", "overrides"), n.settings.Get("overrides"))
	}
	var specs []string
	for _, table := range tables {
		for _, name := range table.Keys() {
			specs = append(specs, table.Get(name).Text())
		}
	}
	return specs
}

// addFolder gives the installer the regular files of a folder.
func (p *planner) addFolder(dir string) {
	var files []string
	for _, e := range p.under(dir) {
		if !e.Link && !notModules().MatchString(e.Path) && path.Base(e.Path) != "package.json" {
			files = append(files, e.Path)
		}
	}
	p.addExact(files...)
	manifests := p.filesUnder(dir, packageJSON())
	p.addText(slices.DeleteFunc(manifests, func(file string) bool {
		_, given := p.inputs[file]
		return given || notModules().MatchString(file)
	})...)
}

var (
	packageJSON   = lazy.Regexp(`(^|/)package\.json$`)
	onlyPatching  = lazy.Regexp(`^(npx )?patch-package[^&|;]*$`)
	ignoreScripts = lazy.Regexp(`(?m)^\s*ignore-scripts(\s*=\s*|\s+)true`)
)

// addLifecycleScripts runs in the box what addOwnPackage kept from the installer.
func (p *planner) addLifecycleScripts(n *nodeProject) {
	if ignoreScripts().MatchString(p.text(path.Join(n.dir, ".npmrc")) + "\n" + p.text(path.Join(n.dir, ".yarnrc"))) {
		return
	}
	for _, dir := range n.buildOrder() {
		scripts := n.packages[dir].Get("scripts")
		for _, event := range installEvents {
			command := scripts.Get(event).Text()
			// `run install` runs the two around it as well, except under Yarn 2 and later.
			implied := event != "install" && strings.HasSuffix(event, "install") && scripts.Get("install").Text() != "" && !n.manager.berry
			if command != "" && !implied && !onlyPatching().MatchString(command) {
				run := shell.Join(n.manager.name, "run", event)
				p.plan.Scripts = append(p.plan.Scripts, Step{Name: n.manager.name + " run " + event, Dir: dir, Script: run})
			}
		}
	}
}

// buildOrder puts each package after the siblings that it depends on, and the root last.
func (n *nodeProject) buildOrder() []string {
	dirs := slices.Sorted(maps.Keys(n.packages))
	byName := map[string]string{}
	for _, dir := range dirs {
		byName[n.packages[dir].Get("name").Text()] = dir
	}
	var order []string
	seen := map[string]bool{n.dir: true}
	var visit func(dir string)
	visit = func(dir string) {
		if dir == "" || seen[dir] {
			return
		}
		seen[dir] = true
		for _, field := range dependencyFields {
			for _, name := range n.packages[dir].Get(field).Keys() {
				visit(byName[name])
			}
		}
		order = append(order, dir)
	}
	for _, dir := range dirs {
		visit(dir)
	}
	return append(order, n.dir)
}
