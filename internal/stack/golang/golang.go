// Package golang plans Go modules and workspaces.
package golang

import (
	"cmp"
	_ "embed"
	"path"
	"slices"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/declared"
	"github.com/sandbox/sandbox/internal/stack/version"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// Planner is the planner for Go.
var Planner = stack.Planner{
	Name:      stack.Go,
	Manifests: manifests,
	Settings:  []string{"go.sum"},
	Sources:   []string{".go"},
	Toolchain: stack.Toolchain{
		Lines: []string{defaultVersion, "1.27", "1.25"},
		Files: []string{".go-version"}, Tools: []string{"golang", "go"}, Input: "go-version", Image: "golang:",
	},
	Functions:   installScript,
	PackageName: lazy.Regexp(`^\w[\w.~-]*\.[\w.~-]+(/[\w.~+-]+)*(@[\w.+-]+)?$`),
	Plan:        plan,
	Command:     readCommand,
	Focus:       focus,
	Declared:    func([]stack.File) declared.Readers { return declared.Readers{"go.mod go.work": directives} },
	Inventory:   inventory,
}

const defaultVersion = "1.26"

var (
	manifests = []string{"go.work", "go.mod"}

	//go:embed install.sh
	installScript string
	//go:embed std.sh
	stdScript string
)

// projects is what the modules and workspaces of a repository add up to.
type projects struct {
	*stack.Repo
	dirs []string
	// language and least are the newest versions that go lines name, without and
	// with the toolchain lines.
	language, least stack.Requirement
	// lacksSums and fixedMode say whether -mod=mod is needed, and whether a
	// workspace or a vendor folder rules it out.
	lacksSums, fixedMode bool
}

func plan(r *stack.Repo) {
	all := &projects{Repo: r}
	r.EachProject(r.Candidates(manifests...), all.add)
	if len(all.dirs) == 0 {
		return
	}
	r.Plan.Runtimes = append(r.Plan.Runtimes, all.runtime())
	r.Setenv("GOPATH="+sandbox.HomeDir+"/go", "GOTOOLCHAIN=local")
	r.SetOffline("GOPROXY=off", "GOSUMDB=off")
	r.AddPath(sandbox.HomeDir + "/go/bin")
	r.Plan.Shared = append(r.Plan.Shared, stack.Step{Name: "Compiling Go's standard library", Script: stdScript})
	link := stack.Step{Name: "link Go's build cache", Dir: ".", Script: installScript + "link_cache"}
	r.Plan.Link = append(r.Plan.Link, link)
	r.Plan.Unpacked = append(r.Plan.Unpacked, "go/pkg/mod")
	if all.lacksSums && !all.fixedMode {
		r.Setenv("GOFLAGS=-mod=mod")
		r.Note("go.sum is missing, so Go writes it in the box on first use")
	}
}

// runtime takes the go and toolchain lines as minimums, as Go does.
func (all *projects) runtime() stack.Runtime {
	r := all.Runtime(all.dirs)
	least, pinned := all.least.Text, r.From != "" && r.Range == ""
	if least == "" || pinned && version.Compare(r.Version+".999", least) >= 0 {
		return r
	}
	if pinned {
		r.Version = defaultVersion
	}
	// A toolchain line is a preference.
	r.From, r.Range = all.least.From, ">="+cmp.Or(all.language.Text, least)
	if version.Compare(r.Version, least) < 0 { // the engine's image of that line may be an early release
		r.Version, r.AtLeast = least, true
	}
	return r
}

func (all *projects) add(dir string, claimed map[string]bool) {
	all.dirs = append(all.dirs, dir)
	work, modules := "off", []string{dir}
	replaced := map[string]bool{}
	if file := path.Join(dir, "go.work"); all.Has(file) {
		work, modules, all.fixedMode = stack.InBox(file), all.readWork(file, replaced), true
		all.Load(stack.InEach(modules, "go.mod", "go.sum")...)
	}
	var requires, sums []string
	for _, module := range modules {
		claimed[module] = true
		requires = append(requires, all.readModule(module, replaced)...)
		sums = append(sums, stack.InBox(module, "go.sum"))
		all.addSuite(module, work)
		all.addAdder(module)
	}
	switch {
	case all.Has(dir, "vendor/modules.txt"):
		all.fixedMode = true
	case slices.ContainsFunc(requires, func(module string) bool { return !replaced[module] }):
		all.lacksSums = all.lacksSums || !all.Has(dir, "go.sum")
		all.Install("go mod download", dir, shell.Join(append([]string{"go_download", work}, sums...)...))
	}
}

func (all *projects) addAdder(dir string) {
	all.AddAdder(dir, func(packages []string, _ bool) stack.Addition {
		return stack.Addition{
			Script: "GOFLAGS=-modcacherw go get " + shell.Join(packages...),
			Edits:  []stack.Edit{{File: path.Join(dir, "go.mod")}, {File: path.Join(dir, "go.sum"), Create: true}},
		}
	})
}
