// Package rust plans Cargo packages and workspaces.
package rust

import (
	"cmp"
	_ "embed"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/declared"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// Planner is the planner for Rust.
var Planner = stack.Planner{
	Name:         stack.Rust,
	Manifests:    []string{"Cargo.toml"},
	Settings:     append([]string{"Cargo.lock", ".cargo/config.toml"}, toolchainFiles...),
	Sources:      []string{".rs"},
	Toolchain:    stack.Toolchain{Lines: []string{"1"}, Tools: []string{"rust"}, Image: "rust:", Foundation: 2},
	Functions:    installScript,
	PackageName:  lazy.Regexp(`^[A-Za-z][\w-]*(@[\w.^~=<>*, +-]+)?$`),
	Plan:         func(r *stack.Repo) { planner{r}.plan() },
	Command:      readCommand,
	Focus:        focus,
	Declared:     readers,
	TestSettings: testSettings,
	Inventory:    inventory,
	KeepGoing:    map[string]string{"cargo test": "--no-fail-fast"},
}

//go:embed install.sh
var installScript string

type planner struct{ *stack.Repo }

func (p planner) plan() {
	var dirs, fetching []string
	var least stack.Requirement
	p.EachProject(p.Candidates("Cargo.toml"), func(dir string, claimed map[string]bool) {
		dirs = append(dirs, dir)
		if p.readCargoProject(dir, claimed, &least) && !p.vendorsCrates(dir) {
			fetching = append(fetching, dir)
		}
		p.addSuites(dir)
	})
	if len(dirs) == 0 {
		return
	}
	if len(dirs) == 1 {
		p.withholdVersion(dirs[0])
	}
	p.planToolchain(dirs, least)
	p.Setenv("CARGO_HOME=" + sandbox.HomeDir + "/.cargo")
	p.SetOffline("CARGO_NET_OFFLINE=true")
	p.AddPath(sandbox.HomeDir + "/.cargo/bin")
	for _, dir := range fetching {
		p.AddText(append(cargoConfigs(dir), path.Join(dir, "Cargo.lock"))...)
		var calls []string
		if !p.Has(dir, "Cargo.lock") {
			calls = p.Dated()
		}
		calls = append(calls, "cargo_fetch")
		if !p.IsEmbedded(stack.Rust, dir) { // its builder has settings of its own
			calls = append(calls, "compile_dependencies"+p.selection(dir, "--exclude", "--features", "--all-features"))
		}
		p.Install("cargo fetch", dir, append(calls, "share_sources")...)
	}
	p.Plan.Unpacked = append(p.Plan.Unpacked, ".cargo/registry/src")
}

func described() stack.Keys {
	return stack.Keys{"badges": ""}.Add("package",
		"description keywords categories authors homepage repository documentation readme metadata.docs")
}

// withholdVersion is for a repository's only project. An unlocked crate keeps it, since a box gets
// the installer's lockfile.
func (p planner) withholdVersion(dir string) {
	file, lockfile := path.Join(dir, "Cargo.toml"), path.Join(dir, "Cargo.lock")
	manifest := p.Parse(file, markup.TOML)
	version := stack.OwnLockedVersion(p.Lockfile(lockfile), manifest.Get("package", "name").Text())
	if version != nil && manifest.Get("package", "version").Text() != "" {
		keys := described()
		keys["package.version"] = `version = "` + stack.NoVersion + `"`
		p.Withhold(file, keys)
		p.Withhold(lockfile, version)
	}
}

func (p planner) addAdder(dir string) {
	p.AddAdder(dir, func(crates []string, dev bool) stack.Addition {
		locks := stack.InEach(stack.Ancestors(dir), "Cargo.lock")
		nearest := max(0, slices.IndexFunc(locks, func(file string) bool { return p.Has(file) }))
		command := "cargo add" + stack.DevFlag(dev, "--dev") + " " + shell.Join(crates...)
		return stack.Addition{
			Script: installScript + "configure_cargo\n" + command + "\ncargo fetch",
			Edits:  []stack.Edit{{File: path.Join(dir, "Cargo.toml")}, {File: locks[nearest]}},
		}
	})
}

func readers([]stack.File) declared.Readers {
	return declared.Readers{
		"Cargo.toml": fetchedCrates,
		"Cargo.lock": declared.LockedPackages(func(entry string) bool { return !strings.Contains(entry, "\nsource = ") }),
	}
}

func fetchedCrates(src string) (facts []string) {
	for _, table := range dependencyTables(markup.Lenient(markup.TOML, src)) {
		for _, name := range table.Keys() {
			if table.Get(name, "path") == nil { // Cargo builds such a crate from the repository
				facts = append(facts, declared.Leaves(name, table.Get(name))...)
			}
		}
	}
	return facts
}

func dependencyTables(manifest *markup.Node) []*markup.Node {
	paths := []string{"workspace.dependencies", "replace"}
	for _, kind := range []string{"", "dev-", "build-", "dev_", "build_"} {
		paths = append(paths, kind+"dependencies", "target.*."+kind+"dependencies")
	}
	return manifest.Select(append(paths, "patch.*")...).Items()
}

func cargoConfigs(dir string) []string {
	return stack.InEach(stack.Ancestors(dir), ".cargo/config.toml", ".cargo/config")
}

// vendorsCrates reports whether the repository's settings point Cargo at crates that it holds.
func (p planner) vendorsCrates(dir string) bool {
	return slices.ContainsFunc(cargoConfigs(dir), func(file string) bool {
		sources := p.Parse(file, markup.TOML).Get("source")
		folder := sources.Get(sources.Get("crates-io", "replace-with").Text(), "directory").Text()
		vendor, inside := stack.Within(path.Dir(path.Dir(file)), folder)
		return folder != "" && inside && len(p.Under(vendor)) > 0
	})
}

// readCargoProject makes inputs of a workspace's crates and of those that they
// reach by path, and reports whether any needs a download.
func (p planner) readCargoProject(root string, claimed map[string]bool, least *stack.Requirement) (fetches bool) {
	p.Follow(path.Join(root, "Cargo.toml"), func(file string) []string {
		dir, manifest := path.Dir(file), p.Parse(file, markup.TOML)
		claimed[dir] = true
		p.AddText(file)
		p.Withhold(file, described())
		if manifest.Get("package") != nil {
			p.stubTargets(dir, manifest)
			p.addAdder(dir)
		}
		for _, v := range manifest.Select("package.rust-version", "workspace.package.rust-version").Texts() {
			least.Raise(file, v)
		}
		reached, remote := p.cargoReach(dir, manifest)
		fetches = fetches || remote
		return stack.InEach(reached, "Cargo.toml")
	})
	return fetches
}

// cargoReach returns the folders whose manifests Cargo reads along with this one.
func (p planner) cargoReach(dir string, manifest *markup.Node) (reached []string, remote bool) {
	for _, table := range dependencyTables(manifest) {
		for _, dependency := range table.Values() {
			if folder := dependency.Get("path"); folder != nil {
				reached = append(reached, p.Local(path.Join(dir, "Cargo.toml"), dir, folder.Text()))
			} else if dependency.Get("workspace") == nil {
				remote = true
			}
		}
	}
	reached = append(reached, p.membersOf(dir, manifest.Get("workspace"), "members")...)
	// A crate may inherit from a workspace above it.
	for _, above := range stack.Ancestors(dir)[1:] {
		if manifest.Get("workspace") == nil && strings.Contains(p.Text(path.Join(above, "Cargo.toml")), "[workspace") {
			return append(reached, above), remote
		}
	}
	return reached, remote
}

// stubTargets supplies the source files that Cargo insists on. They follow from
// the manifest alone, so that adding a test does not change the key.
func (p planner) stubTargets(dir string, manifest *markup.Node) {
	pkg := manifest.Get("package")
	files := []string{"src/lib.rs"}
	if build := pkg.Get("build").Text(); strings.HasSuffix(build, ".rs") {
		files = append(files, build)
	} else if pkg.Get("links") != nil || manifest.Get("build-dependencies") != nil {
		files = append(files, "build.rs")
	}
	// This is where Cargo looks for a target that has no path.
	folders := map[string]string{"bin": "src/bin", "test": "tests", "bench": "benches", "example": "examples"}
	for kind, folder := range folders {
		for _, target := range manifest.Get(kind).Items() {
			files = append(files, cmp.Or(target.Get("path").Text(), folder+"/"+target.Get("name").Text()+".rs"))
		}
	}
	if name := pkg.Get("default-run").Text(); name != "" { // Cargo prefers a [[bin]] of that name
		files = append(files, "src/bin/"+name+".rs")
	}
	for _, file := range stack.AllWithin(dir, slices.Sorted(slices.Values(files))...) {
		if strings.HasSuffix(file, ".rs") {
			p.Stub(file, "#![allow(warnings)]\nfn main() {}\n")
		}
	}
}
