package python

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

//go:embed build.sh
var buildScript string

var (
	buildsC        = lazy.Regexp(`(?i)^(scikit[-_]build|meson[-_]python)\b`)
	buildsRust     = lazy.Regexp(`(?im)^(maturin|setuptools[-_]rust)\b`)
	compilesPython = lazy.Regexp(`(?i)mypy|cython|nuitka|pythran|cffi`)
	packageDir     = lazy.Regexp(`package[-_]dir`)
	cargoManifest  = lazy.Regexp(`(^|/)Cargo\.toml$`)
)

// isPackage tells what can be built from an application that only has dependencies.
func (p *project) isPackage(k *pyPackage) bool {
	isSet := func(value string, keys ...string) bool { return k.tool(keys...).Text() == value }
	switch {
	case isSet("false", "uv", "package"), isSet("false", "poetry", "package-mode"), isSet("false", "pdm", "distribution"):
		return false
	case k.hasSetup, isSet("true", "uv", "package"):
		return true
	case k.name == "" || k.project == nil:
		return false
	case k.project.Get("build-system") != nil && !strings.HasPrefix(k.backend(), "poetry."),
		k.tool("poetry", "packages") != nil, k.tool("setuptools") != nil:
		return true
	}
	// A backend would look for a module of the project's name.
	modules := stack.InEach([]string{k.dir, path.Join(k.dir, "src")}, k.module(), strings.ReplaceAll(k.name, "-", "_"))
	return slices.ContainsFunc(modules, func(module string) bool {
		return p.Has(module+".py") || len(p.Under(module)) > 0
	})
}

// buildRequires returns what a package's manifests say that its build needs.
func (k *pyPackage) buildRequires() []string {
	lines := slices.Concat(k.project.Get("build-system", "requires").Texts(), k.setupRequires,
		k.tool("uv", "extra-build-dependencies", k.name).Texts())
	if k.usesSetuptools() {
		lines = append(lines, "setuptools", "wheel")
	}
	hatch := k.tool("hatch", "build").Select("dependencies", "hooks.*.dependencies",
		"targets.wheel.dependencies", "targets.wheel.hooks.*.dependencies")
	return markup.Lines(append(lines, hatch.Texts()...)...)
}

func (k *pyPackage) backend() string { return k.project.Get("build-system", "build-backend").Text() }

func (k *pyPackage) usesSetuptools() bool {
	return k.backend() == "" || strings.HasPrefix(k.backend(), "setuptools.")
}

// movesPackages reports whether setuptools is told of a package that is not in a folder of its name.
func (p *project) movesPackages(k *pyPackage) bool {
	return slices.ContainsFunc(stack.InEach([]string{k.dir}, pyproject, "setup.cfg", "setup.py"), func(file string) bool {
		return packageDir().MatchString(p.Text(file))
	})
}

// addBuilds has the box build each package, and returns the installer's calls that prepare for it.
func (p *project) addBuilds(packages []*pyPackage) []string {
	var calls, builds []string
	constraints, inPlace := "", true
	if lines := p.root.tool("uv", "build-constraint-dependencies").Texts(); len(lines) > 0 {
		constraints = p.generateList("build-constraints", lines)
	}
	for _, k := range slices.Backward(packages) { // the root may need the others
		requires := k.buildRequires()
		build := []string{"build", p.venv(), k.module()}
		// Meson's editable install runs its tools again at each import.
		rebuilds := k.backend() == "mesonpy"
		// Until then setuptools had no editable wheels, and pip built without isolation if it could.
		develops := k.usesSetuptools() && p.IsBefore("2022-09") && p.Plan.Dated
		inVenv := rebuilds || develops && k.project.Get("build-system") == nil
		if develops {
			build[0] = "develop"
		} else if k.usesSetuptools() && !p.movesPackages(k) {
			// Otherwise an import hook stands in for the folder, and tools that walk sys.path miss the package.
			build = append(build, "--config-settings=editable_mode=compat")
		}
		if inVenv {
			build = append(build, "--no-build-isolation")
		}
		if text := strings.Join(requires, "\n"); p.firstVisit("backend", k.backend(), fmt.Sprint(inVenv, text)) {
			file, asks := p.generateList("build"+strconv.Itoa(len(calls)), requires), k.backend()
			if k.usesSetuptools() { // it would ask setup.py, which is not there
				asks = ""
			}
			calls = append(calls, shell.Join("get_backend", stack.InBox(k.dir), asks, file, constraints))
			if inVenv {
				calls = append(calls, shell.Join("keep_backend", file))
			}
		}
		inPlace = inPlace && !slices.ContainsFunc(requires, compilesPython().MatchString)
		if slices.ContainsFunc(requires, buildsC().MatchString) {
			p.Embed(stack.C, k.dir)
		}
		if slices.ContainsFunc(requires, buildsRust().MatchString) {
			p.embedCrates(k)
		}
		builds = append(builds, "(cd "+shell.Quote(stack.InBox(k.dir))+" && "+shell.Join(build...)+") || failed=1")
	}
	if len(builds) > 0 {
		script := buildScript + "failed=0\n" + strings.Join(builds, "\n") + "\nexit $failed"
		step := stack.Step{Name: "pip install -e " + p.dir, Dir: p.dir, Script: script, Editable: inPlace}
		p.Plan.Scripts = append(p.Plan.Scripts, step)
	}
	return calls
}

// embedCrates marks the crates of an extension, which cargo cannot test without Python.
func (p *project) embedCrates(k *pyPackage) {
	manifests := p.FilesUnder(k.dir, cargoManifest())
	if name := k.tool("maturin", "manifest-path").Text(); name != "" {
		manifests = []string{path.Join(k.dir, name)}
	}
	for _, file := range manifests {
		p.Embed(stack.Rust, path.Dir(file))
	}
}
