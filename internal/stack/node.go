package stack

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/shell"
	"github.com/sandbox/sandbox/internal/stack/markup"
)

// A nodeProject is what one run of a package manager installs.
type nodeProject struct {
	dir     string
	manager nodeManager
	// settings is pnpm-workspace.yaml.
	settings *markup.Node
	// packages are the repository's own, by folder: the root, its workspaces and
	// what they link to.
	packages map[string]*markup.Node
	// needs is set when there is anything to fetch or to link.
	needs bool
}

var (
	dependencyFields = []string{"dependencies", "devDependencies", "optionalDependencies", "peerDependencies"}
	nodeSettings     = []string{".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml"}
)

func (p *planner) planNode() {
	var projects []*nodeProject
	p.eachProject(p.candidates("package.json"), func(dir string, claimed map[string]bool) {
		projects = append(projects, p.readNodeProject(dir, claimed))
	})
	if len(projects) == 0 {
		return
	}
	var dirs, modules, links []string
	var wishes []wish
	for _, n := range projects {
		dirs = append(dirs, n.dir)
		file, root := path.Join(n.dir, "package.json"), n.packages[n.dir]
		wishes = append(wishes, wish{file, root.Get("volta", "node").Text()},
			wish{file, devEngine(root, "runtime", "node")}, wish{file, root.Get("engines", "node").Text()})
		p.installNode(n)
		p.addLifecycleScripts(n)
		if n.needs {
			modules = append(modules, path.Join(repoDir, n.dir, "node_modules"))
		}
		if n.manager.berry {
			links = append(links, shell.Join("restore", path.Join(n.dir, "yarn.lock")),
				shell.Join("exclude", path.Join(n.dir, ".yarn/install-state.gz")))
		}
	}
	p.plan.Runtimes = append(p.plan.Runtimes, p.runtime(Node, dirs, wishes...))
	p.setNodeEnv(projects, modules)
	if len(modules) > 0 {
		from := "from=/deps/links"
		if slices.ContainsFunc(projects, (*nodeProject).needsCopies) {
			from = "from=/deps"
		}
		p.link("link node_modules", append(links, from, script("node_link.sh"))...)
	}
}

// needsCopies reports whether the project uses a tool that links into /deps would
// break. Next's bundler, and Vite when it serves a DOM test, refuse files outside
// the project. Prisma generates its client within its own package.
func (n *nodeProject) needsCopies() bool {
	uses := func(names ...string) bool {
		for _, manifest := range n.packages {
			for _, field := range []string{"dependencies", "devDependencies"} {
				if slices.ContainsFunc(names, func(name string) bool { return manifest.Get(field, name) != nil }) {
					return true
				}
			}
		}
		return false
	}
	return uses("next", "prisma") || uses("vitest") && uses("jsdom", "happy-dom")
}

func (p *planner) setNodeEnv(projects []*nodeProject, modules []string) {
	modules = slices.DeleteFunc(slices.Clone(modules), func(dir string) bool { return strings.Contains(dir, ":") })
	p.setenv("NODE_PATH="+strings.Join(appendNew(modules, repoDir+"/node_modules"), ":"), "npm_config_update_notifier=false")
	uses := func(name string) bool {
		return slices.ContainsFunc(projects, func(n *nodeProject) bool { return n.manager.kind() == name })
	}
	if uses("pnpm") {
		// Otherwise `pnpm run` may start an install, or fetch another pnpm.
		p.setenv("pnpm_config_verify_deps_before_run=false", "pnpm_config_pm_on_fail=ignore")
	}
	// Yarn 2 and later refuse a variable that they do not know.
	if uses("berry") {
		p.setenv("YARN_NODE_LINKER=node-modules", "YARN_ENABLE_TELEMETRY=0", "YARN_IGNORE_PATH=1")
	} else if uses("yarn") {
		p.setenv("YARN_IGNORE_ENGINES=true", "YARN_IGNORE_PATH=1")
	}
}

func (p *planner) readNodeProject(dir string, claimed map[string]bool) *nodeProject {
	file := path.Join(dir, "package.json")
	root := p.parse(file, markup.JSON)
	n := &nodeProject{dir: dir, packages: map[string]*markup.Node{dir: root}}
	n.settings = p.parse(path.Join(dir, "pnpm-workspace.yaml"), markup.YAML)
	n.manager = p.chooseNodeManager(n)

	patterns := slices.Concat(root.Get("workspaces").Texts(), root.Get("workspaces", "packages").Texts())
	if n.manager.name == "pnpm" {
		patterns = n.settings.Get("packages").Texts()
	}
	members := p.members(dir, "package.json", patterns)
	p.load(inEach(members, "package.json", ".npmrc")...)
	n.needs = len(members) > 0 || n.manager.berry
	for _, member := range members {
		n.packages[member] = p.parse(path.Join(member, "package.json"), markup.JSON)
	}
	queue := append(members, dir)
	for _, member := range queue {
		claimed[member] = true
	}
	for seen := maps.Clone(n.packages); len(queue) > 0; queue = queue[1:] {
		for _, local := range p.addLocalPackages(n, queue[0], seen[queue[0]]) {
			if _, ok := seen[local.dir]; !ok {
				seen[local.dir] = p.parse(path.Join(local.dir, "package.json"), markup.JSON)
				queue = append(queue, local.dir)
			}
			if !local.copied {
				n.packages[local.dir] = seen[local.dir]
			}
			// Only npm installs what a linked package needs in its turn.
			claimed[local.dir] = claimed[local.dir] || local.copied || n.manager.name == "npm"
		}
	}
	p.addText(append(inEach([]string{dir}, nodeSettings...), inEach(members, ".npmrc")...)...)
	p.addExact(inEach([]string{dir}, ".pnpmfile.cjs", ".pnpmfile.mjs")...)
	for _, member := range slices.Sorted(maps.Keys(n.packages)) {
		p.addOwnPackage(member, n.packages[member])
	}
	return n
}

var (
	patchFile  = lazy.Regexp(`\.(patch|diff)$`)
	patchFlag  = lazy.Regexp(`patch-package[^&|;]*--patch-dir[= ]["']?([^\s"']+)`)
	yarnAddOns = lazy.Regexp(`^(patches|plugins)/`)
)

// addPatches makes inputs of the patches, and returns the calls that apply those
// that the manager does not.
func (p *planner) addPatches(n *nodeProject) []string {
	root, file := n.packages[n.dir], path.Join(n.dir, "package.json")
	for _, patches := range []*markup.Node{root.Get("pnpm", "patchedDependencies"), n.settings.Get("patchedDependencies")} {
		for _, name := range patches.Keys() {
			if patch, ok := p.local(file, n.dir, patches.Get(name).Text()); ok {
				p.addExact(patch)
			}
		}
	}
	p.addExact(p.filesUnder(path.Join(n.dir, ".yarn"), yarnAddOns())...)

	var calls []string
	for _, dir := range slices.Sorted(maps.Keys(n.packages)) {
		var commands []string
		scripts := n.packages[dir].Get("scripts")
		for _, name := range scripts.Keys() {
			commands = append(commands, scripts.Get(name).Text())
		}
		all, folder := strings.Join(commands, ";"), "patches"
		if !strings.Contains(all, "patch-package") {
			continue
		}
		if m := patchFlag().FindStringSubmatch(all); m != nil {
			folder = m[1]
		}
		if patchDir, ok := p.local(path.Join(dir, "package.json"), dir, folder); ok {
			if patches := p.filesUnder(patchDir, patchFile()); len(patches) > 0 {
				p.addExact(patches...)
				calls = append(calls, shell.Join("patch_packages", path.Join(repoDir, dir), folder))
			}
		}
	}
	return calls
}

func (p *planner) installNode(n *nodeProject) {
	m := n.manager
	var calls []string
	if m.name != "npm" || m.version != "" {
		calls = append(calls, p.provideNodeManager(n))
	}
	if !n.needs {
		if len(calls) > 0 {
			p.install(Node, "get "+m.name, n.dir, shell.Join("optional", "getting "+m.name, calls[0]))
		}
		return
	}
	if m.lockfile != "" {
		p.addText(path.Join(n.dir, m.lockfile))
	}
	calls = append(calls, shell.Join(m.kind()+"_install", m.lockfile))
	calls = append(calls, p.addPatches(n)...)
	relocate := []string{"node", p.generate("relocate.cjs", script("relocate.cjs"))}
	calls = append(calls, shell.Join(append(relocate, slices.Sorted(maps.Keys(n.packages))...)...))
	p.install(Node, m.name+" install", n.dir, calls...)
	if !strings.Contains(n.dir, ":") {
		p.addPath(path.Join(repoDir, n.dir, "node_modules/.bin"))
	}
}

// devEngine returns the version that devEngines gives a tool.
func devEngine(manifest *markup.Node, field, name string) string {
	for _, engine := range manifest.Get("devEngines", field).Items() {
		if engine.Get("name").Text() == name {
			return engine.Get("version").Text()
		}
	}
	return ""
}
