package node

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/stack/version"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// The managers, by the names of their programs.
const (
	npm  = "npm"
	pnpm = "pnpm"
	yarn = "yarn"
	bun  = "bun"
)

// berry is the kind of Yarn 2 and later.
const berry = "berry"

type manager struct {
	name string
	// version is exact or a major version. For npm it is empty unless pinned.
	version  string
	hash     string // of a pin, as "sha512.<hex>"
	release  string // the repository's own copy of Yarn
	lockfile string
}

// kind names the manager's function in install.sh.
func (m manager) kind() string {
	if m.name == yarn && version.Compare(m.version, "2") >= 0 {
		return berry
	}
	return m.name
}

// needsNode is the manager's own `engines`, which we cannot ask before there is a base.
func (m manager) needsNode() string {
	for _, from := range []struct{ name, version, node string }{
		{npm, "12", "^22.22.2 || >=24.15"}, {npm, "11", "^20.17 || >=22.9"}, {npm, "10", "^18.17 || >=20.5"},
		{pnpm, "12", ">=18"}, {pnpm, "11", ">=22.13"}, {pnpm, "9", ">=18.12"}, {pnpm, "8", ">=16.14"},
		{pnpm, "7", ">=14.6"}, {yarn, "4", ">=18.12"},
	} {
		if m.name == from.name && version.Compare(m.version, from.version) >= 0 {
			return from.node
		}
	}
	return ""
}

var (
	lockfiles = []manager{
		{name: pnpm, lockfile: "pnpm-lock.yaml"}, {name: yarn, lockfile: "yarn.lock"},
		{name: npm, lockfile: "npm-shrinkwrap.json"}, {name: npm, lockfile: "package-lock.json"},
		{name: bun, lockfile: "bun.lock"}, {name: bun, lockfile: "bun.lockb"},
	}
	managerPin   = lazy.Regexp(`^(npm|pnpm|yarn|bun)@v?(\d+(?:\.\d+){0,2}(?:-[\w.]+)?)(?:\+(.*))?$`)
	exactVersion = lazy.Regexp(`^\d+\.\d+\.\d+$`)
	callsManager = lazy.Regexp(`(?:^|[;&|] *)(pnpm|yarn|bun) `)
	pnpmFormat   = lazy.Regexp(`(?m)^lockfileVersion: *['"]?([\d.]+)`)
	berryFormat  = lazy.Regexp(`(?m)^__metadata:\n +version: (\d+)`)
	yarnPathLine = lazy.Regexp(`(?m)^yarn-path +"?([^"\n]+)`)
	longPatchSum = lazy.Regexp(`patch_hash=[0-9a-f]{64}`)
)

// chooseManager goes by the pin, then by the lockfile, then by the settings files
// and the test script.
func (p *project) chooseManager() manager {
	m := p.pinnedManager()
	for _, lock := range lockfiles {
		if m.lockfile == "" && p.Has(p.dir, lock.lockfile) && (m.name == "" || m.name == lock.name) {
			m.name, m.lockfile = lock.name, lock.lockfile
		}
	}
	for _, settings := range [][2]string{{pnpm, pnpmSettings}, {yarn, ".yarnrc.yml"}, {bun, "bunfig.toml"}} {
		if m.name == "" && p.Has(p.dir, settings[1]) {
			m.name = settings[0]
		}
	}
	called := callsManager().FindString(p.root.Get("scripts", "test").Text())
	m.name = cmp.Or(m.name, strings.Trim(called, ";&| "), npm)
	for _, other := range lockfiles {
		if m.lockfile == "" && p.Has(p.dir, other.lockfile) {
			p.Note("%s is not used, because %s names %s", p.file(other.lockfile), p.file(manifestName), m.name)
		}
	}
	if asked := p.askedOf(m.name); m.version == "" && m.name != npm && exactVersion().MatchString(asked) {
		m.version = asked
	}
	switch m.name {
	case pnpm:
		m.version = cmp.Or(m.version, p.pnpmMajor())
	case yarn:
		m.release = p.yarnRelease()
		m.version = cmp.Or(version.Numeric(path.Base(m.release)), m.version, p.yarnMajor())
	case bun:
		m.version = cmp.Or(m.version, "1")
	}
	return m
}

func (p *project) pinnedManager() manager {
	file, pin := p.file(manifestName), strings.TrimSpace(p.root.Get("packageManager").Text())
	if match := managerPin().FindStringSubmatch(pin); match != nil {
		return manager{name: match[1], version: match[2], hash: match[3]}
	} else if pin != "" {
		p.Note("%s: packageManager %.40q is not a version of npm, pnpm, yarn or bun, and is ignored", file, pin)
	}
	for _, engine := range p.root.Get("devEngines", "packageManager").Items() {
		if name := engine.Get("name").Text(); slices.Contains([]string{npm, pnpm, yarn, bun}, name) {
			return manager{name: name}
		}
	}
	return manager{}
}

// askedOf returns the version or the range that the project asks of a manager, short of a pin.
func (p *project) askedOf(name string) string {
	asked := []string{p.devEngine("packageManager", name), p.root.Get("volta", name).Text()}
	for _, tool := range p.ToolVersion(p.dir, name) {
		asked = append(asked, tool.Text)
	}
	asked = append(asked, p.root.Get("engines", name).Text())
	for _, job := range p.TestJobs() {
		for _, step := range job.Steps {
			asked = append(asked, job.Values(step, step.Get("with", name+"-version"))...)
			if name == pnpm && strings.HasPrefix(step.Get("uses").Text(), "pnpm/action-setup") {
				asked = append(asked, job.Values(step, step.Get("with", "version"))...)
			}
		}
	}
	return cmp.Or(asked...)
}

// pnpmMajor returns a pnpm that reads the lockfile and the settings. Version 9
// is preferred where any would, because later ones build no dependency unless told to.
func (p *project) pnpmMajor() string {
	lock, format := p.Lockfile(p.file("pnpm-lock.yaml")), "9"
	if m := pnpmFormat().FindSubmatch(lock); m != nil {
		format = string(m[1])
	}
	majors := []string{"9", "10", "11", "12"}
	isSetting := func(key string) bool { return key != "packages" && !strings.HasPrefix(key, "catalog") }
	switch {
	case version.Compare(format, "5.4") < 0:
		return "6"
	case version.Compare(format, "6") < 0:
		return "7"
	case version.Compare(format, "7") < 0:
		return "8"
	case bytes.HasPrefix(lock, []byte("---")): // it has a document for pnpm's own dependencies
		majors = majors[2:]
	case p.root.Get("pnpm", "onlyBuiltDependencies") != nil, slices.ContainsFunc(p.pnpm.Keys(), isSetting),
		longPatchSum().Match(lock), bytes.Contains(lock, []byte("Checksum: sha256-")):
		majors = majors[1:]
	}
	wanted, _ := version.ParseRange(p.askedOf(pnpm))
	return majors[max(0, slices.IndexFunc(majors, wanted.Contains))]
}

func (p *project) yarnMajor() string {
	lock := p.Lockfile(p.file("yarn.lock"))
	switch m := berryFormat().FindSubmatch(lock); {
	case m != nil && version.Compare(string(m[1]), "7") < 0:
		return "3"
	case m != nil, p.Has(p.dir, ".yarnrc.yml") && len(bytes.TrimSpace(lock)) == 0:
		return "4"
	}
	return "1"
}

func (p *project) yarnRelease() string {
	name := p.Parse(p.file(".yarnrc.yml"), markup.YAML).Get("yarnPath").Text()
	if m := yarnPathLine().FindStringSubmatch(p.Text(p.file(".yarnrc"))); m != nil && name == "" {
		name = m[1]
	}
	if file, inside := stack.Within(p.dir, name); inside && p.Has(file) {
		return file
	}
	return ""
}

// home is where the manager is installed.
func (m manager) home() string { return sandbox.DepsDir + "/tools/" + m.name + "-" + m.version }

// provideManager returns the call that puts the manager in a folder on PATH.
func (p *project) provideManager() string {
	m := p.manager
	p.AddPath(m.home() + "/bin")
	if m.release != "" {
		p.AddExact(m.release)
		return shell.Join("own_yarn", m.home(), stack.InBox(m.release))
	}
	call := []string{"get_manager", m.home(), m.name, m.version, m.name}
	if m.kind() == berry {
		call[4] = "@yarnpkg/cli-dist"
	}
	if m.hash != "" {
		call = append(call, m.hash, p.Generate("pin.cjs", pinScript))
	}
	return shell.Join(call...)
}

// setManagerEnv points each manager at its store, whatever the repository says.
func setManagerEnv(r *stack.Repo, projects []*project) {
	uses := func(kind string) bool {
		return slices.ContainsFunc(projects, func(p *project) bool { return p.manager.kind() == kind })
	}
	r.Setenv("npm_config_cache="+sandbox.HomeDir+"/.npm", "npm_config_update_notifier=false")
	r.SetOffline("npm_config_offline=true", "npm_config_audit=false")
	if uses(pnpm) {
		// Otherwise `pnpm run` may start an install, or fetch another pnpm.
		r.Setenv("pnpm_config_verify_deps_before_run=false", "pnpm_config_pm_on_fail=ignore")
		r.SetOffline("pnpm_config_offline=true")
	}
	// Yarn 2 and later refuse a variable that they do not know.
	if uses(berry) {
		r.Setenv("YARN_ENABLE_TELEMETRY=0", "YARN_IGNORE_PATH=1")
		r.SetOffline("YARN_ENABLE_NETWORK=0")
	} else if uses(yarn) {
		r.Setenv("YARN_IGNORE_ENGINES=true", "YARN_IGNORE_PATH=1")
		r.SetOffline("YARN_CONFIG=" + sandbox.DepsDir + "/tools/yarn-offline")
	}
}
