package stack

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/shell"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/stack/version"
)

var (
	cargoDependencyTables = []string{"dependencies", "dev-dependencies", "build-dependencies", "dev_dependencies", "build_dependencies"}
	// cargoTargetDirs is where Cargo looks for a target that has no path.
	cargoTargetDirs = map[string]string{"bin": "src/bin", "test": "tests", "bench": "benches", "example": "examples"}
	rustChannel     = lazy.Regexp(`^(nightly|beta)(-\d{4}-\d\d-\d\d)?`)
)

func (p *planner) planRust() {
	var dirs, links []string
	var least wish
	var fetching []string
	p.eachProject(p.candidates("Cargo.toml"), func(dir string, claimed map[string]bool) {
		dirs = append(dirs, dir)
		if p.readCargoProject(dir, claimed, &least) && !p.vendorsCrates(dir) {
			fetching = append(fetching, dir)
		}
	})
	if len(dirs) == 0 {
		return
	}
	p.planRustToolchain(dirs, least)
	p.setenv("CARGO_HOME=" + homeDir + "/.cargo")
	p.addPath(homeDir + "/.cargo/bin")
	for _, dir := range fetching {
		p.addText(append(cargoConfigs(dir), path.Join(dir, "Cargo.lock"))...)
		p.install(Rust, "cargo vendor", dir, shell.Join("cargo_vendor", p.mirrorOverrides(dir)))
		links = append(links, shell.Join("restore", path.Join(dir, "Cargo.lock")))
	}
	if len(links) > 0 {
		p.link("configure cargo", append(links, `mkdir -p "$CARGO_HOME"`,
			`[ ! -f /deps/cargo/config.toml ] || cat /deps/cargo/config.toml >"$CARGO_HOME/config.toml"`)...)
	}
}

func cargoConfigs(dir string) []string {
	return inEach(ancestors(dir), ".cargo/config.toml", ".cargo/config")
}

// mirrorOverrides returns the settings that lead a mirror of the repository's
// own choosing on to our vendor folder. The repository's settings outrank ours,
// so its replacement of the default registry cannot be undone.
func (p *planner) mirrorOverrides(dir string) string {
	var settings strings.Builder
	for _, file := range cargoConfigs(dir) {
		sources := p.parse(file, markup.TOML).Get("source")
		name := sources.Get("crates-io", "replace-with").Text()
		if index := sources.Get(name, "registry").Text(); index != "" {
			fmt.Fprintf(&settings, "[source.%q]\nregistry = %q\nreplace-with = \"vendored-sources\"\n\n", name, index)
		}
	}
	return settings.String()
}

// vendorsCrates reports whether the repository's settings point Cargo at crates that it holds.
func (p *planner) vendorsCrates(dir string) bool {
	return slices.ContainsFunc(cargoConfigs(dir), func(file string) bool {
		sources := p.parse(file, markup.TOML).Get("source")
		folder := sources.Get(sources.Get("crates-io", "replace-with").Text(), "directory").Text()
		vendor, inside := within(path.Dir(path.Dir(file)), folder)
		return folder != "" && inside && len(p.under(vendor)) > 0
	})
}

// readCargoProject makes inputs of a workspace's crates and of those that they
// reach by path, and reports whether any needs a download.
func (p *planner) readCargoProject(root string, claimed map[string]bool, least *wish) (fetches bool) {
	seen := map[string]bool{root: true}
	for round := []string{root}; len(round) > 0; {
		p.load(inEach(round, "Cargo.toml")...)
		var next []string
		for _, dir := range round {
			claimed[dir] = true
			file := path.Join(dir, "Cargo.toml")
			manifest := p.parse(file, markup.TOML)
			p.addText(file)
			p.stubTargets(dir, manifest)
			for _, v := range []*markup.Node{manifest.Get("package", "rust-version"), manifest.Get("workspace", "package", "rust-version")} {
				if version.Compare(v.Text(), least.text) > 0 {
					*least = wish{file, version.Numeric(v.Text())}
				}
			}
			reached, remote := p.cargoReach(dir, manifest)
			fetches = fetches || remote
			for _, crate := range reached {
				if !seen[crate] && p.has(crate, "Cargo.toml") {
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
func (p *planner) cargoReach(dir string, manifest *markup.Node) (reached []string, remote bool) {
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
			} else if crate, ok := p.local(path.Join(dir, "Cargo.toml"), dir, folder.Text()); ok {
				reached = append(reached, crate)
			}
		}
	}
	patterns := manifest.Get("workspace", "members").Texts()
	for _, excluded := range manifest.Get("workspace", "exclude").Texts() {
		patterns = append(patterns, "!"+excluded)
	}
	if len(patterns) > 0 {
		reached = append(reached, p.members(dir, "Cargo.toml", patterns)...)
	}
	// A crate may inherit from a workspace above it.
	for _, above := range ancestors(dir)[1:] {
		if manifest.Get("workspace") == nil && strings.Contains(p.text(path.Join(above, "Cargo.toml")), "[workspace") {
			return append(reached, above), remote
		}
	}
	return reached, remote
}

// stubTargets supplies the source files that Cargo insists on. They follow from
// the manifest alone, so that adding a test does not change the key.
func (p *planner) stubTargets(dir string, manifest *markup.Node) {
	pkg := manifest.Get("package")
	if pkg == nil {
		return
	}
	files := []string{"src/lib.rs"}
	if pkg.Get("links") != nil {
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
		if file, inside := within(dir, name); inside && strings.HasSuffix(file, ".rs") {
			p.stub(file, "")
		}
	}
}

// planRustToolchain picks the version. Where the repository has a toolchain
// file, rustup would try to download in the box, so it is bypassed.
func (p *planner) planRustToolchain(dirs []string, least wish) {
	pin := p.rustToolchainFile(dirs)
	channel := rustChannel().FindString(pin.text)
	if channel != "" {
		pin.text = "stable"
	}
	r := p.runtime(Rust, dirs, pin)
	if least.text != "" && (r.From == "" || r.Range != "") {
		r.From, r.Range = least.from, ">="+least.text
	}
	p.plan.Runtimes = append(p.plan.Runtimes, r)
	if pin.from != "" {
		p.install(Rust, "rust toolchain", ".", shell.Join("rust_toolchain", channel))
		p.addPath("/deps/cargo/bin")
	}
}

func (p *planner) rustToolchainFile(dirs []string) wish {
	for _, dir := range dirs {
		for _, file := range inEach(ancestors(dir), "rust-toolchain", "rust-toolchain.toml") {
			if lines := significantLines(p.text(file)); len(lines) == 1 && !strings.ContainsAny(lines[0], "[=") {
				return wish{file, lines[0]}
			} else if len(lines) > 0 {
				return wish{file, p.parse(file, markup.TOML).Get("toolchain", "channel").Text()}
			}
		}
	}
	return wish{}
}
