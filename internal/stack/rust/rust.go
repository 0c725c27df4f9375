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
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/stack/version"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

var (
	cargoDependencyTables = []string{"dependencies", "dev-dependencies", "build-dependencies", "dev_dependencies", "build_dependencies"}
	// cargoTargetDirs is where Cargo looks for a target that has no path.
	cargoTargetDirs = map[string]string{"bin": "src/bin", "test": "tests", "bench": "benches", "example": "examples"}
)

// Planner is the planner for Rust.
var Planner = stack.Planner{
	Name:      stack.Rust,
	Manifests: []string{"Cargo.toml"},
	Settings:  append([]string{"Cargo.lock", ".cargo/config.toml"}, toolchainFiles...),
	Sources:   []string{".rs"},
	Plan:      func(r *stack.Repo) { planner{r}.plan() },
	Command:   readCommand,
}

var (
	//go:embed install.sh
	installScript string
	functions     = stack.Functions{Stack: stack.Rust, Script: installScript}
)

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
	p.planToolchain(dirs, least)
	p.Setenv("CARGO_HOME=" + sandbox.HomeDir + "/.cargo")
	p.SetOffline("CARGO_NET_OFFLINE=true")
	p.AddPath(sandbox.HomeDir + "/.cargo/bin")
	for _, dir := range fetching {
		p.AddText(append(cargoConfigs(dir), path.Join(dir, "Cargo.lock"))...)
		calls := []string{"cargo_fetch"}
		if !p.IsEmbedded(stack.Rust, dir) { // its builder has settings of its own
			calls = append(calls, "compile_dependencies"+p.selection(dir, "--exclude", "--features", "--all-features"))
		}
		p.Install(functions, "cargo fetch", dir, append(calls, "share_sources")...)
	}
	p.Plan.Unpacked = append(p.Plan.Unpacked, ".cargo/registry/src")
}

var crateName = lazy.Regexp(`^[A-Za-z][\w-]*(@[\w.^~=<>*, +-]+)?$`)

func (p planner) addAdder(dir string) {
	p.Plan.Adders = append(p.Plan.Adders, stack.Adder{Stack: stack.Rust, Dir: dir, Package: crateName, Add: func(crates []string, dev bool) stack.Addition {
		lock := "Cargo.lock"
		if i := slices.IndexFunc(stack.Ancestors(dir), func(above string) bool { return p.Has(above, "Cargo.lock") }); i > 0 {
			lock = strings.Repeat("../", i) + lock
		}
		return stack.Addition{
			Script: installScript + "configure_cargo\ncargo add" + stack.DevFlag(dev, "--dev") + " " + shell.Join(crates...) + "\ncargo fetch",
			Edits:  stack.Rewritten(dir, "Cargo.toml", lock),
		}
	}})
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
	seen := map[string]bool{root: true}
	for round := []string{root}; len(round) > 0; {
		p.Load(stack.InEach(round, "Cargo.toml")...)
		var next []string
		for _, dir := range round {
			claimed[dir] = true
			file := path.Join(dir, "Cargo.toml")
			manifest := p.Parse(file, markup.TOML)
			p.AddText(file)
			p.stubTargets(dir, manifest)
			if manifest.Get("package") != nil {
				p.addAdder(dir)
			}
			for _, v := range []*markup.Node{manifest.Get("package", "rust-version"), manifest.Get("workspace", "package", "rust-version")} {
				if version.Compare(v.Text(), least.Text) > 0 {
					*least = stack.Requirement{From: file, Text: version.Numeric(v.Text())}
				}
			}
			reached, remote := p.cargoReach(dir, manifest)
			fetches = fetches || remote
			for _, crate := range reached {
				if !seen[crate] && p.Has(crate, "Cargo.toml") {
					seen[crate] = true
					next = append(next, crate)
				}
			}
		}
		round = next
	}
	return fetches
}

// cargoReach returns the folders whose manifests Cargo reads along with this one.
func (p planner) cargoReach(dir string, manifest *markup.Node) (reached []string, remote bool) {
	tables := []*markup.Node{manifest.Get("workspace", "dependencies"), manifest.Get("replace")}
	for _, name := range cargoDependencyTables {
		tables = append(tables, manifest.Get(name))
		for _, target := range manifest.Get("target").Keys() {
			tables = append(tables, manifest.Get("target", target, name))
		}
	}
	for _, source := range manifest.Get("patch").Keys() {
		tables = append(tables, manifest.Get("patch", source))
	}
	for _, table := range tables {
		for _, name := range table.Keys() {
			if folder := table.Get(name, "path"); folder == nil {
				remote = remote || table.Get(name, "workspace") == nil
			} else if crate, ok := p.Local(path.Join(dir, "Cargo.toml"), dir, folder.Text()); ok {
				reached = append(reached, crate)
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
	if pkg == nil {
		return
	}
	files := []string{"src/lib.rs"}
	if build := pkg.Get("build").Text(); strings.HasSuffix(build, ".rs") {
		files = append(files, build)
	} else if pkg.Get("links") != nil || manifest.Get("build-dependencies") != nil {
		files = append(files, "build.rs")
	}
	defaultRun := pkg.Get("default-run").Text()
	for kind, folder := range cargoTargetDirs {
		for _, target := range manifest.Get(kind).Items() {
			name := target.Get("name").Text()
			files = append(files, cmp.Or(target.Get("path").Text(), folder+"/"+name+".rs"))
			if kind == "bin" && name == defaultRun {
				defaultRun = ""
			}
		}
	}
	if defaultRun != "" {
		files = append(files, "src/bin/"+defaultRun+".rs")
	}
	for _, name := range slices.Sorted(slices.Values(files)) {
		if file, inside := stack.Within(dir, name); inside && strings.HasSuffix(file, ".rs") {
			p.Stub(file, "#![allow(warnings)]\nfn main() {}\n")
		}
	}
}
