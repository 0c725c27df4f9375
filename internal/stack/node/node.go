// Package node plans projects that have a package.json. The project's own
// manager installs them: npm, pnpm, Yarn or Bun.
package node

import (
	_ "embed"
	"path"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

const manifestName = "package.json"

// Planner is the planner for Node.
var Planner = stack.Planner{
	Name:      stack.Node,
	Manifests: []string{manifestName},
	Settings:  append([]string{"package-lock.json", "pnpm-lock.yaml", "yarn.lock"}, settingsFiles...),
	Sources:   []string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".vue", ".svelte"},
	Toolchain: stack.Toolchain{
		Lines: []string{"22", "24", "20", "26", "18", "16", "14", "12"},
		Files: []string{".nvmrc", ".node-version"},
		Tools: []string{"nodejs", "node"},
		Aliases: map[string]string{
			"node": "*", "current": "*", "erbium": "12", "fermium": "14", "gallium": "16",
			"hydrogen": "18", "iron": "20", "jod": "22", "krypton": "24",
		},
		Input: "node-version", TravisKey: "node_js", From: stack.FromLine(`node:(\d+)`),
		Released: map[string]string{
			"12": "2019-04", "14": "2020-04", "16": "2021-04", "18": "2022-04", "20": "2023-04", "22": "2024-04",
			"24": "2025-05", "26": "2026-05",
		},
		Image: "node:", Foundation: 1,
	},
	Functions:    installScript,
	PackageName:  lazy.Regexp(`^(@[\w.-]+/)?\w[\w.-]*(@[\w^~<>=*|][\w.^~<>=*| +-]*)?$`),
	Plan:         plan,
	Command:      readCommand,
	Focus:        focus,
	Declared:     readers,
	TestSettings: testSettings,
	Inventory:    inventory,
}

var (
	//go:embed install.sh
	installScript string
	//go:embed missing.cjs
	missingScript string
	//go:embed earliest.cjs
	earliestScript string
	//go:embed pin.cjs
	pinScript string
	//go:embed watch.sh
	watchScript string
)

// A project is what one run of a package manager installs.
type project struct {
	*stack.Repo
	dir     string
	root    *markup.Node // its package.json
	pnpm    *markup.Node // its pnpm-workspace.yaml
	manager manager
	members []string
	// packages are the repository's own, by folder: the root, its members and
	// what they link to.
	packages map[string]*markup.Node
	// reached holds those folders, and the ones that the manager copies.
	reached map[string]bool
	// needsInstall is set when there is anything to fetch or to link.
	needsInstall bool
	// isLinkedTo is set when a dependency names the project's own folder.
	isLinkedTo bool
}

func (p *project) file(name string) string { return path.Join(p.dir, name) }

func plan(r *stack.Repo) {
	var projects []*project
	r.EachProject(r.Candidates(manifestName), func(dir string, claimed map[string]bool) {
		projects = append(projects, readProject(r, dir, claimed))
	})
	if len(projects) == 0 {
		return
	}
	if len(projects) == 1 {
		projects[0].withholdVersion()
	}
	var dirs, modules []string
	var versions []stack.Requirement
	for _, p := range projects {
		dirs, versions = append(dirs, p.dir), append(versions, p.nodeVersions()...)
		p.install()
		p.addBuild()
		p.addSuites()
		p.addAdders()
		if dir := stack.InBox(p.dir, "node_modules"); p.needsInstall && !strings.ContainsAny(dir, ":\n\r") {
			modules = append(modules, dir)
			r.AddPath(dir + "/.bin")
		}
	}
	r.Plan.Runtimes = append(r.Plan.Runtimes, r.Runtime(dirs, versions...))
	r.Setenv("NODE_PATH=" + strings.Join(text.AppendNew(modules, stack.InBox("node_modules")), ":"))
	setManagerEnv(r, projects)
	r.Plan.Downloads = lockedDownloads(r, dirs)
}

// nodeVersions lists what the manifests and the manager ask of Node, the firmest first.
func (p *project) nodeVersions() []stack.Requirement {
	file := p.file(manifestName)
	return []stack.Requirement{
		{From: file, Text: p.root.Get("volta", "node").Text()},
		{From: p.file(pnpmSettings), Text: p.pnpm.Get("useNodeVersion").Text()},
		{From: file, Text: p.devEngine("runtime", "node")},
		{From: file, Text: p.manager.needsNode()},
		{From: file, Text: p.root.Get("engines", "node").Text()},
	}
}

// devEngine returns the version that devEngines gives a tool.
func (p *project) devEngine(field, name string) string {
	for _, engine := range p.root.Get("devEngines", field).Items() {
		if engine.Get("name").Text() == name {
			return engine.Get("version").Text()
		}
	}
	return ""
}

func (p *project) install() {
	m := p.manager
	var calls []string
	if m.name != npm || m.version != "" {
		calls = append(calls, p.provideManager())
	}
	if !p.needsInstall {
		if len(calls) > 0 {
			p.Install("get "+m.name, p.dir, shell.Join("optional", "getting "+m.name, calls[0]))
		}
		return
	}
	if m.lockfile == "bun.lockb" {
		p.AddExact(p.file(m.lockfile))
	} else if m.lockfile != "" {
		p.AddText(p.file(m.lockfile))
	}
	p.Generate("watch.sh", watchScript)
	missing := p.Generate("missing.cjs", missingScript)
	if m.lockfile == "" && m.name == npm {
		p.Generate("earliest.cjs", earliestScript)
		calls = append(calls, p.Dated()...)
	} else if m.lockfile == "" {
		p.Undatable(p.dir, m.name)
	}
	calls = append(calls, shell.Join(m.kind()+"_install", m.lockfile), shell.Join("finish", missing))
	p.Install(m.name+" install", p.dir, calls...)
}
