package stack

import (
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/shell"
	"github.com/sandbox/sandbox/internal/stack/version"
)

// goProjects is what the modules and workspaces of a repository add up to.
type goProjects struct {
	dirs []string
	// least is the newest version that a go or toolchain line names.
	least   wish
	fetches bool
	// lacksSums and fixedMode say whether -mod=mod is needed, and whether a
	// workspace or a vendor folder rules it out.
	lacksSums, fixedMode bool
}

func (p *planner) planGo() {
	var all goProjects
	p.eachProject(p.candidates("go.work", "go.mod"), func(dir string, claimed map[string]bool) {
		p.planGoProject(&all, dir, claimed)
	})
	if len(all.dirs) == 0 {
		return
	}
	p.plan.Runtimes = append(p.plan.Runtimes, p.goRuntime(all))
	p.setenv("GOPATH="+homeDir+"/go", "GOTOOLCHAIN=local")
	p.addPath(homeDir + "/go/bin")
	if all.fetches {
		p.setenv("GOMODCACHE=/deps/go/pkg/mod", "GOPROXY=off", "GOSUMDB=off")
	}
	if all.lacksSums && !all.fixedMode {
		p.setenv("GOFLAGS=-mod=mod")
		p.note("go.sum is missing, so Go writes it in the box on first use")
	}
}

func (p *planner) goRuntime(all goProjects) Runtime {
	// Before 1.21 the go line names a language version, not a toolchain.
	const firstToolchainLine = "1.21"
	r := p.runtime(Go, all.dirs)
	least := all.least.text
	switch {
	case least == "", r.From != "" && r.Range == "" && version.Compare(r.Version+".999", least) >= 0:
		return r
	case version.Compare(least, firstToolchainLine) < 0:
		return Runtime{Stack: Go, Version: toolchains[Go].lines[0], From: all.least.from, Range: ">=" + least}
	}
	return Runtime{Stack: Go, Version: least, From: all.least.from, AtLeast: true}
}

func (p *planner) planGoProject(all *goProjects, dir string, claimed map[string]bool) {
	all.dirs = append(all.dirs, dir)
	work, modules := "off", []string{dir}
	replaced := map[string]bool{}
	if file := path.Join(dir, "go.work"); p.has(file) {
		workspace := p.readGoFile(all, file, replaced)
		work, modules, all.fixedMode = path.Join(repoDir, file), workspace.uses, true
		p.load(inEach(modules, "go.mod", "go.sum")...)
	}
	var requires []string
	for _, module := range modules {
		claimed[module] = true
		mod := p.readGoFile(all, path.Join(module, "go.mod"), replaced)
		requires = append(requires, mod.requires...)
		replaced[mod.module] = true
	}
	switch {
	case p.has(dir, "vendor/modules.txt"):
		all.fixedMode = true
	case slices.ContainsFunc(requires, func(module string) bool { return !replaced[module] }):
		all.fetches = true
		all.lacksSums = all.lacksSums || !p.has(dir, "go.sum")
		p.install(Go, "go mod download", dir, shell.Join("go_download", work))
	}
}

// A goFile is a go.mod or a go.work.
type goFile struct {
	module         string
	requires, uses []string
}

// readGoFile makes a file and its local replacements inputs. It adds to replaced
// the modules that need no download.
func (p *planner) readGoFile(all *goProjects, file string, replaced map[string]bool) goFile {
	dir := path.Dir(file)
	var f goFile
	var locals []string
	for _, d := range p.goDirectives(file) {
		switch arrow := slices.Index(d.args, "=>"); {
		case d.verb == "module":
			f.module = d.args[0]
		case d.verb == "go", d.verb == "toolchain":
			if v := version.Numeric(d.args[0]); version.Compare(v, all.least.text) > 0 {
				all.least = wish{file, v}
			}
		case d.verb == "require":
			f.requires = append(f.requires, d.args[0])
		case d.verb == "use":
			if module, ok := p.local(file, dir, d.args[0]); ok {
				f.uses = append(f.uses, module)
			}
		case d.verb == "replace" && arrow > 0 && len(d.args) == arrow+2: // no version: a folder
			if local, ok := p.local(file, dir, d.args[arrow+1]); ok {
				locals = append(locals, local)
				replaced[d.args[0]] = true
			}
		}
	}
	if p.has(file) && path.Base(file) == "go.mod" && f.module == "" {
		p.fail(file, "there is no module line")
	}
	p.addText(append(inEach(locals, "go.mod"), file, strings.TrimSuffix(file, ".mod")+".sum")...)
	// A replacement's own requirements are downloads too.
	for _, local := range locals {
		for _, d := range p.goDirectives(path.Join(local, "go.mod")) {
			if d.verb == "require" {
				f.requires = append(f.requires, d.args[0])
			}
		}
	}
	return f
}
