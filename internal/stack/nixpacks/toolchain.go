package nixpacks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
)

// profiles is a prefix for Nix profiles that any user can read, unlike root's.
const profiles = "/nix/var/nix/profiles/sandbox-"

// Toolchain is a `docker build` that adds the plan's packages to its build
// image. It holds validated names and no command of the plan.
type Toolchain struct {
	From string
	// Steps are the Dockerfile's lines after FROM. They need no BuildKit.
	Steps string
	Files []stack.File
}

// Toolchain gathers the packages of every phase.
func (p *Plan) Toolchain() Toolchain {
	t := Toolchain{From: p.BuildImage}
	byArchive, apt := p.packages()
	var steps, bins, libs []string
	for i, commit := range slices.Sorted(maps.Keys(byArchive)) {
		file, profile := fmt.Sprintf("toolchain-%d.nix", i), fmt.Sprint(profiles, i)
		t.Files = append(t.Files, stack.File{Path: file, Data: expression(commit, byArchive[commit])})
		steps = append(steps, fmt.Sprintf("COPY %s /nix/", file),
			run(fmt.Sprintf("nix-env --profile %s -if /nix/%s && nix-collect-garbage -d", profile, file)))
		bins = append(bins, profile+"/bin")
		if len(byArchive[commit].NixLibs) > 0 {
			libs = append(libs, profile+"/sandbox/lib")
		}
	}
	const install = "apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "
	if len(apt) > 0 {
		steps = append(steps, run(install+strings.Join(apt, " ")))
	}
	steps = append(steps, run("command -v git || { "+install+"git; }"),
		"ENV PATH="+strings.Join(append(bins, "/usr/local/bin", "$PATH"), ":"))
	if len(libs) > 0 {
		steps = append(steps, "ENV LD_LIBRARY_PATH="+strings.Join(libs, ":"))
	}
	t.Steps = strings.Join(steps, "\n") + "\n"
	return t
}

// run uses a login shell, which is how the build image finds Nix.
func run(command string) string { return fmt.Sprintf(`RUN ["/bin/bash", "-lc", %q]`, command) }

// packages makes one phase of those that share a snapshot of nixpkgs. One that names none has that of setup.
func (p *Plan) packages() (byArchive map[string]Phase, apt []string) {
	byArchive = map[string]Phase{}
	for _, name := range p.phaseNames() {
		phase := p.Phases[name]
		apt = union(apt, phase.AptPkgs)
		if len(phase.NixPkgs)+len(phase.NixLibs) == 0 {
			continue
		}
		commit := cmp.Or(phase.NixpkgsArchive, p.Phases["setup"].NixpkgsArchive)
		set := byArchive[commit]
		set.NixPkgs, set.NixLibs = union(set.NixPkgs, phase.NixPkgs), union(set.NixLibs, phase.NixLibs)
		set.NixOverlays = union(set.NixOverlays, phase.NixOverlays)
		byArchive[commit] = set
	}
	return byArchive, apt
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// expression selects each name from pkgs, so that none can be a keyword or a
// builtin of Nix.
func expression(commit string, set Phase) []byte {
	each := func(format string, names []string) string {
		var b strings.Builder
		for _, name := range names {
			if inner, grouped := strings.CutPrefix(name, "("); grouped {
				name = strings.TrimSuffix(inner, ")")
			}
			fmt.Fprintf(&b, format, name)
		}
		return b.String()
	}
	source := "<nixpkgs>"
	if commit != "" {
		source = `(fetchTarball "https://github.com/NixOS/nixpkgs/archive/` + commit + `.tar.gz")`
	}
	return fmt.Appendf(nil, `{ }:
let
  pkgs = import %s { overlays = [%s ]; };
  libraries = pkgs.buildEnv {
    name = "sandbox-libraries";
    paths = map pkgs.lib.getLib [%s ];
    pathsToLink = [ "/lib" ];
    extraPrefix = "/sandbox";
    ignoreCollisions = true;
  };
in pkgs.buildEnv {
  name = "sandbox-toolchain";
  paths = [ libraries%s ];
  ignoreCollisions = true;
}
`, source, each(` (import (fetchTarball "%s"))`, set.NixOverlays),
		each(" (pkgs.%s)", set.NixLibs), each(" (pkgs.%s)", set.NixPkgs))
}
