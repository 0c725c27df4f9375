package node

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

const pnpmSettings = "pnpm-workspace.yaml"

var settingsFiles = []string{".npmrc", ".yarnrc", ".yarnrc.yml", pnpmSettings, "bunfig.toml"}

// readProject reads the project at dir, and gives the installer its files.
func readProject(r *stack.Repo, dir string, claimed map[string]bool) *project {
	p := &project{Repo: r, dir: dir, packages: map[string]*markup.Node{}, reached: map[string]bool{}}
	p.root, p.pnpm = p.manifest(dir), r.Parse(p.file(pnpmSettings), markup.YAML)
	p.manager = p.chooseManager()

	patterns := p.root.Select("workspaces", "workspaces.packages").Texts()
	if p.manager.name == pnpm {
		patterns = p.pnpm.Get("packages").Texts()
	}
	p.members = r.Members(dir, manifestName, patterns)
	r.Load(stack.InEach(p.members, manifestName, ".npmrc")...)
	p.needsInstall = len(p.members) > 0 || p.manager.kind() == berry
	own := append([]string{dir}, p.members...)
	for _, dir := range own {
		p.packages[dir], p.reached[dir], claimed[dir] = p.manifest(dir), true, true
	}
	for _, dir := range own {
		p.addLocalDependencies(dir, claimed)
	}
	for _, member := range slices.Sorted(maps.Keys(p.packages)) {
		p.addOwnPackage(member, false)
	}
	p.addSettings()
	return p
}

func (p *project) manifest(dir string) *markup.Node {
	return p.Parse(path.Join(dir, manifestName), markup.JSON)
}

var (
	namedByNpmrc = lazy.Regexp(`(?m)^[ \t]*(?:(?:global-)?pnpmfile|cafile|onlyBuiltDependenciesFile)(?:\[\])?` +
		`[ \t]*=[ \t]*["']?([^"'\n]+)`)
	addOns = lazy.Regexp(`^(patches/.*\.(patch|diff)|\.yarn/(patches|plugins)/.*)$`)
)

// addSettings gives the installer the managers' settings, and the hooks, plugins
// and patches that those name.
func (p *project) addSettings() {
	p.AddText(append(stack.InEach([]string{p.dir}, settingsFiles...), stack.InEach(p.members, ".npmrc")...)...)
	names := slices.Concat([]string{".pnpmfile.cjs", ".pnpmfile.mjs"},
		p.pnpm.Select("pnpmfile", "globalPnpmfile", "onlyBuiltDependenciesFile").Texts(),
		p.root.Select("pnpm.onlyBuiltDependenciesFile").Texts())
	for _, m := range namedByNpmrc().FindAllStringSubmatch(p.Text(p.file(".npmrc")), -1) {
		names = append(names, strings.TrimSpace(m[1]))
	}
	for _, plugin := range p.Parse(p.file(".yarnrc.yml"), markup.YAML).Get("plugins").Items() {
		names = append(names, plugin.Text(), plugin.Get("path").Text())
	}
	files := p.FilesUnder(p.dir, addOns())
	for _, file := range stack.AllWithin(p.dir, names...) {
		files = append(files, file, file+".js")
	}
	patches := p.root.Select("pnpm.patchedDependencies.*", "patchedDependencies.*").Texts()
	for _, patch := range append(patches, p.pnpm.Select("patchedDependencies.*").Texts()...) {
		files = append(files, p.Local(p.file(manifestName), p.dir, patch))
	}
	p.AddExact(slices.DeleteFunc(files, p.IsInput)...)
}
