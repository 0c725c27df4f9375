package nixpacks

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// Plan is the part of a nixpacks plan that a sandbox has a use for. Its JSON
// form is nixpacks' own, and is also that of a config.
type Plan struct {
	Providers  []string          `json:"providers,omitzero"`
	BuildImage string            `json:"buildImage,omitempty"`
	Variables  map[string]string `json:"variables,omitempty"`
	Phases     map[string]Phase  `json:"phases,omitempty"`

	Version  string   `json:"-"` // of the program that made it
	Warnings []string `json:"-"`
}

// Phase is one stage of a Plan. In a config, an empty list clears the
// provider's and a nil one leaves it.
type Phase struct {
	DependsOn        []string `json:"dependsOn,omitzero"`
	NixPkgs          []string `json:"nixPkgs,omitzero"`
	NixLibs          []string `json:"nixLibs,omitzero"`
	NixOverlays      []string `json:"nixOverlays,omitzero"`
	NixpkgsArchive   string   `json:"nixpkgsArchive,omitempty"`
	AptPkgs          []string `json:"aptPkgs,omitzero"`
	Cmds             []string `json:"cmds,omitzero"`
	OnlyIncludeFiles []string `json:"onlyIncludeFiles,omitzero"`
	Paths            []string `json:"paths,omitzero"`
}

const maxPhases = 100

// What goes into `docker build`, where it runs as root, must match these.
var (
	imageName = lazy.Regexp(`^[a-z0-9][\w./:@-]{0,254}$`)
	archive   = lazy.Regexp(`^[0-9a-f]{40}$`)
	overlay   = lazy.Regexp(
		`^https://github\.com/(railwayapp/nix-npm-overlay|oxalica/rust-overlay)/archive/[\w.-]+\.tar\.gz$`)
	aptName = lazy.Regexp(`^[a-z0-9][a-z0-9+.-]*[a-z0-9+]$`)
	nixName = lazy.Regexp(`^[A-Za-z_][\w-]*(\.([A-Za-z_][\w-]*|"[\w.-]+"))*$`)

	// Providers write a few packages as expressions. These come down to a name.
	withOverride   = lazy.Regexp(`^\(([\w."-]+)\.override\s*\{[^{}]*\}\s*\)$`)
	fromToolchain  = lazy.Regexp(`^\(rust-bin\.fromRustupToolchainFile [\w./-]+\)$`)
	withExtensions = lazy.Regexp(`^\(php\d*\.withExtensions \(pe: pe\.enabled \+\+ \[\s*(pe\.all\.\w+\s*)*\]\)\)$`)
)

// Parse reads and validates the output of `nixpacks plan`.
func Parse(data []byte) (*Plan, error) {
	var plan Plan
	if err := json.Unmarshal(data, &plan); err != nil {
		return nil, fmt.Errorf("nixpacks printed no plan: %w", err)
	}
	// These serve a deployment.
	delete(plan.Phases, "caddy")
	delete(plan.Phases, "release")
	if len(plan.Phases) == 0 {
		return nil, ErrNothingDetected
	}
	for _, phase := range plan.Phases {
		for i, name := range phase.NixPkgs {
			name = fromToolchain().ReplaceAllString(name, "rust-bin.stable.latest.default")
			phase.NixPkgs[i] = withOverride().ReplaceAllString(name, "$1")
		}
	}
	if err := plan.validate(); err != nil {
		return nil, fmt.Errorf("the nixpacks plan is refused: %w", err)
	}
	return &plan, nil
}

func (p *Plan) validate() error {
	if len(p.Phases) > maxPhases {
		return fmt.Errorf("it has more than %d phases", maxPhases)
	}
	isPackage := func(name string) bool { return nixName().MatchString(name) || withExtensions().MatchString(name) }
	isText := func(s string) bool { return !strings.Contains(s, "\x00") }
	errs := []error{
		check("build image", imageName().MatchString, p.BuildImage),
		check("variable name", shell.IsName, slices.Sorted(maps.Keys(p.Variables))...),
		check("value", isText, slices.Collect(maps.Values(p.Variables))...),
	}
	order := p.inOrder(p.phaseNames())
	for i, name := range order {
		phase := p.Phases[name]
		if slices.ContainsFunc(phase.DependsOn, func(needed string) bool { return slices.Contains(order[i:], needed) }) {
			errs = append(errs, fmt.Errorf("phase %.80q depends on itself", name))
		}
		errs = append(errs,
			check("Nix package name", isPackage, slices.Concat(phase.NixPkgs, phase.NixLibs)...),
			check("apt package name", aptName().MatchString, phase.AptPkgs...),
			check("Nix overlay", overlay().MatchString, phase.NixOverlays...),
			check("command or path", isText, slices.Concat(phase.Cmds, phase.Paths)...))
		if phase.NixpkgsArchive != "" {
			errs = append(errs, check("nixpkgs commit", archive().MatchString, phase.NixpkgsArchive))
		}
	}
	return errors.Join(errs...)
}

func check(what string, valid func(string) bool, values ...string) error {
	for _, value := range values {
		if !valid(value) {
			return fmt.Errorf("%.80q is not an accepted %s", value, what)
		}
	}
	return nil
}

func (p *Plan) phaseNames() []string { return slices.Sorted(maps.Keys(p.Phases)) }

// inOrder returns the named phases that exist, each after those it depends on.
func (p *Plan) inOrder(names []string) []string {
	order, existing := stack.InOrder(names, func(name string) []string { return p.Phases[name].DependsOn }), p.phaseNames()
	return slices.DeleteFunc(order, func(name string) bool { return !slices.Contains(existing, name) })
}

// kind is a phase's name without its provider: "install" for "python:install".
func kind(phase string) string { return phase[strings.LastIndex(phase, ":")+1:] }

// Stacks names the providers that made the plan, and their tags.
func (p *Plan) Stacks() []string {
	return strings.FieldsFunc(p.Variables["NIXPACKS_METADATA"], func(r rune) bool { return r == ',' || r == ' ' })
}

// stock matches the install commands that nixpacks writes for the stacks that
// have a built-in planner.
var stock = lazy.Regexp(`^(npm (ci|i)|pnpm i --frozen-lockfile|yarn install --(frozen-lockfile|check-cache)|` +
	`go mod download|npm install -g corepack@[\d.]+ && corepack enable|` +
	`python -m venv --copies /opt/venv && \. /opt/venv/bin/activate && .*)$`)

// usualStacks are those whose usual commands we know. For some, a package's name tells the release line.
var usualStacks = map[stack.Name]string{
	stack.Node: `^nodejs[_-](\d+)`, stack.Python: `^python(\d)(\d+)`, stack.Go: `^go_(\d)_(\d+)$`, stack.Rust: "",
}

// IsStock reports whether the plan is for built-in stacks alone, and installs
// in nixpacks' usual way. A built-in planner then does the same job better.
func (p *Plan) IsStock() bool {
	if _, known := usualStacks[stack.Name(cmp.Or(p.Stacks()...))]; !known {
		return false
	}
	for _, name := range p.installPhases(false) {
		if check("", stock().MatchString, p.Phases[name].Cmds...) != nil {
			return false
		}
	}
	return true
}

// Provides reports whether the plan's toolchain is known to suit runtime.
// nixpacks plans for one stack, and takes its default for a version that is
// newer than it is.
func (p *Plan) Provides(runtime stack.Runtime) bool {
	if !slices.Contains(p.Stacks(), string(runtime.Stack)) {
		return false
	}
	if usualStacks[runtime.Stack] == "" || runtime.From == "" {
		return true
	}
	pattern := regexp.MustCompile(usualStacks[runtime.Stack])
	for _, phase := range p.Phases {
		for _, name := range phase.NixPkgs {
			if match := pattern.FindStringSubmatch(name); match != nil {
				line := strings.Join(match[1:], ".")
				return runtime.Accepts(line + strings.Repeat(".99", 4-len(match))) // a late release of that line
			}
		}
	}
	return false
}

// Key is the plan as the cache key holds it.
func (p *Plan) Key() string { return p.Version + " " + string(p.json()) }

func (p *Plan) json() []byte {
	data, _ := json.Marshal(p) // strings and lists of them always encode
	return data
}
