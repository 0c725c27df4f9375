package stack

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/shell"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/stack/version"
)

type nodeManager struct {
	name string // npm, pnpm or yarn
	// version is exact or a major version. For npm it is empty unless pinned.
	version  string
	berry    bool   // Yarn 2 or later
	release  string // the repository's own copy of Yarn
	lockfile string
}

// kind names the manager's function in node.sh.
func (m nodeManager) kind() string {
	if m.berry {
		return "berry"
	}
	return m.name
}

var (
	nodeLockfiles = []nodeManager{
		{name: "pnpm", lockfile: "pnpm-lock.yaml"}, {name: "yarn", lockfile: "yarn.lock"},
		{name: "npm", lockfile: "npm-shrinkwrap.json"}, {name: "npm", lockfile: "package-lock.json"},
	}
	managerPin   = lazy.Regexp(`^(npm|pnpm|yarn)@v?(\d+(?:\.\d+){0,2}(?:-[\w.]+)?)(?:\+.*)?$`)
	pnpmFormat   = lazy.Regexp(`(?m)^lockfileVersion: *['"]?([\d.]+)`)
	berryFormat  = lazy.Regexp(`(?m)^__metadata:\n +version: (\d+)`)
	yarnPathLine = lazy.Regexp(`(?m)^yarn-path +"?([^"\n]+)`)
	longPatchSum = lazy.Regexp(`patch_hash=[0-9a-f]{64}`)
)

// chooseNodeManager goes by the pin, then by the lockfile, then by the settings files.
func (p *planner) chooseNodeManager(n *nodeProject) nodeManager {
	root := n.packages[n.dir]
	var m nodeManager
	pin := strings.TrimSpace(root.Get("packageManager").Text())
	if match := managerPin().FindStringSubmatch(pin); match != nil {
		m.name, m.version = match[1], match[2]
	} else if pin != "" {
		p.note("%s: packageManager %.40q is not a version of npm, pnpm or yarn, and is ignored", path.Join(n.dir, "package.json"), pin)
	}
	for _, lock := range nodeLockfiles {
		if m.lockfile == "" && p.has(n.dir, lock.lockfile) && (m.name == "" || m.name == lock.name) {
			m.name, m.lockfile = lock.name, lock.lockfile
		}
	}
	switch {
	case m.name != "":
	case n.settings != nil:
		m.name = "pnpm"
	case p.has(n.dir, ".yarnrc.yml"):
		m.name = "yarn"
	default:
		m.name = "npm"
		if p.has(n.dir, "bun.lock") || p.has(n.dir, "bun.lockb") {
			p.note("Bun's lockfile is not read: npm installs %s", path.Join(n.dir, "package.json"))
		}
	}
	lock := ""
	if m.lockfile != "" && m.name != "npm" {
		lock = p.decoded(path.Join(n.dir, m.lockfile), maxInputBytes)
	}
	switch m.name {
	case "pnpm":
		m.version = cmp.Or(m.version, pnpmMajor(n, lock))
	case "yarn":
		m.release = p.yarnRelease(n.dir)
		m.version = cmp.Or(m.version, version.Numeric(path.Base(m.release)), yarnMajor(lock, p.has(n.dir, ".yarnrc.yml")))
		m.berry = version.Compare(m.version, "2") >= 0
	}
	return m
}

// pnpmMajor returns a pnpm that reads the lockfile. Version 9 is preferred
// where either would, because 10 does not build dependencies unless told to.
func pnpmMajor(n *nodeProject, lock string) string {
	root := n.packages[n.dir]
	majors := []string{"9", "10"}
	format := "9"
	if m := pnpmFormat().FindStringSubmatch(lock); m != nil {
		format = m[1]
	}
	switch {
	case version.Compare(format, "5.4") < 0:
		return "6"
	case version.Compare(format, "6") < 0:
		return "7"
	case version.Compare(format, "7") < 0:
		return "8"
	case root.Get("pnpm", "onlyBuiltDependencies") != nil, longPatchSum().MatchString(lock),
		slices.ContainsFunc(n.settings.Keys(), func(key string) bool { return key != "packages" && !strings.HasPrefix(key, "catalog") }):
		majors = []string{"10"}
	}
	wanted, _ := version.ParseRange(cmp.Or(devEngine(root, "packageManager", "pnpm"), root.Get("engines", "pnpm").Text()))
	return cmp.Or(wanted.Pick(majors), majors[0])
}

func yarnMajor(lock string, hasBerrySettings bool) string {
	m := berryFormat().FindStringSubmatch(lock)
	switch {
	case m != nil && version.Compare(m[1], "7") < 0:
		return "3"
	case m != nil, hasBerrySettings && strings.TrimSpace(lock) == "":
		return "4"
	}
	return "1"
}

func (p *planner) yarnRelease(dir string) string {
	name := p.parse(path.Join(dir, ".yarnrc.yml"), markup.YAML).Get("yarnPath").Text()
	if m := yarnPathLine().FindStringSubmatch(p.text(path.Join(dir, ".yarnrc"))); m != nil && name == "" {
		name = m[1]
	}
	if file, inside := within(dir, name); inside && p.has(file) {
		return file
	}
	return ""
}

// provideNodeManager returns the call that puts the manager in a folder on PATH.
func (p *planner) provideNodeManager(n *nodeProject) string {
	m := n.manager
	home := "/deps/tools/" + m.name + "-" + m.version
	p.addPath(home + "/bin")
	switch {
	case m.release != "":
		p.addExact(m.release)
		return shell.Join("own_yarn", home, path.Join(repoDir, m.release))
	case m.berry:
		return shell.Join("get_manager", home, m.name, m.version, "@yarnpkg/cli-dist")
	}
	return shell.Join("get_manager", home, m.name, m.version, m.name)
}
