package node

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// buildEvents are the scripts that an install runs for a package of the repository, in order.
var buildEvents = []string{"preinstall", "install", "postinstall", "preprepare", "prepare", "postprepare"}

var ignoreScripts = lazy.Regexp(`(?m)^\s*ignore-scripts(\s*=\s*|\s+)true`)

// addBuild does in the box what the installer could not do without the source.
func (p *project) addBuild() {
	if p.manager.kind() == berry {
		// Yarn runs no script until its own install has seen the real manifests.
		p.addScript("yarn install", p.dir, "YARN_ENABLE_IMMUTABLE_INSTALLS=0 yarn install --inline-builds")
		return
	}
	order := p.buildOrder()
	settings := p.Text(p.file(".npmrc")) + "\n" + p.Text(p.file(".yarnrc"))
	if !ignoreScripts().MatchString(settings) && p.pnpm.Get("ignoreScripts").Text() != "true" {
		for _, dir := range append(order, p.dir) {
			p.addLifecycle(dir)
		}
	}
	for _, dir := range append(order, p.dir) {
		if p.buildsIntoAnother(dir) {
			p.addScript(p.run("build"), dir, p.run("build"))
		}
	}
	// A manager makes the bins that it links executable, and it has seen only stand-ins.
	var bins []string
	for _, dir := range order {
		bins = append(bins, p.bins(dir)...)
	}
	if len(bins) > 0 {
		p.addScript("chmod", ".", "for bin in "+shell.Join(bins...)+`; do [ ! -f "./$bin" ] || chmod +x "./$bin"; done`)
	}
}

func (p *project) addLifecycle(dir string) {
	has := func(event string) bool { return p.packages[dir].Get("scripts", event).Text() != "" }
	usesGyp := p.Has(dir, "binding.gyp") && p.packages[dir].Get("gypfile").Text() != "false"
	if usesGyp && !has("install") && !has("preinstall") {
		p.addScript("node-gyp rebuild", dir, "npm exec --call 'node-gyp rebuild'")
	}
	for _, event := range buildEvents {
		// `run install` runs the two around it as well.
		main := strings.TrimPrefix(strings.TrimPrefix(event, "post"), "pre")
		if has(event) && !(slices.Contains(buildEvents, main) && has(main) && main != event) {
			run := shell.Join(p.manager.name, "run", event)
			p.addScript(run, dir, run)
		}
	}
}

func (p *project) addScript(name, dir, script string) {
	for _, bin := range p.managerPath() {
		script = "PATH=" + shell.Quote(bin) + ":$PATH\n" + script
	}
	p.Plan.Scripts = append(p.Plan.Scripts, stack.Step{Name: name, Dir: dir, Script: script})
}

// managerPath puts this project's manager before another project's of the same name.
func (p *project) managerPath() []string {
	if p.manager.version == "" {
		return nil
	}
	return []string{p.manager.home() + "/bin"}
}

// buildOrder returns the packages apart from the root, each after the siblings that it depends on.
func (p *project) buildOrder() []string {
	dirs := slices.DeleteFunc(slices.Sorted(maps.Keys(p.packages)), func(dir string) bool { return dir == p.dir })
	byName := map[string][]string{}
	for _, dir := range dirs {
		byName[p.packages[dir].Get("name").Text()] = []string{dir}
	}
	return stack.InOrder(dirs, func(dir string) (needed []string) {
		for _, table := range p.packages[dir].Select(dependencyFields...).Items() {
			for _, name := range table.Keys() {
				needed = append(needed, byName[name]...)
			}
		}
		return needed
	})
}

var outDir = lazy.Regexp(`\boutDir: *["'](\.\./[\w./-]+)["']`)

// buildsIntoAnother reports whether a package is a front end that Vite builds into a folder of
// a Python server, which then cannot start without it.
func (p *project) buildsIntoAnother(dir string) bool {
	for _, file := range stack.InEach([]string{dir}, "vite.config.ts", "vite.config.js", "vite.config.mts") {
		if m := outDir().FindStringSubmatch(p.HintText(file)); m != nil && p.scripts(dir).Get("build") != nil {
			target, inside := stack.Within(dir, m[1])
			return inside && len(p.Under(target)) == 0 && p.Has(path.Dir(target), "__init__.py")
		}
	}
	return false
}
