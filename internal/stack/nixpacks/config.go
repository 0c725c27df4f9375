package nixpacks

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// configFiles are in nixpacks' order of preference.
var configFiles = []string{"nixpacks.toml", "nixpacks.json"}

// ConfigFile names the repository's nixpacks settings, or nothing.
func ConfigFile(tree stack.Tree) string {
	return cmp.Or(stack.NewIndex(tree).Small(math.MaxInt64, configFiles...)...)
}

// readConfig returns what we pass on of those settings.
func readConfig(ctx context.Context, tree stack.Tree) (Plan, error) {
	entry, exists := stack.NewIndex(tree).Entry(ConfigFile(tree))
	if !exists {
		return Plan{}, nil
	}
	if entry.Size > stack.MaxParsedBytes {
		return Plan{}, fmt.Errorf("%s is larger than 1 MiB", entry.Path)
	}
	files, err := tree.Read(ctx, []string{entry.Path})
	if err != nil {
		return Plan{}, err
	}
	return parseConfig(entry.Path, files[0].Data)
}

// harmless are the variables that steer nixpacks without naming a file.
var harmless = lazy.Regexp(
	`^NIXPACKS_(\w+_VERSION|PKGS|APT_PKGS|LIBS|INSTALL_CMD|BUILD_CMD|NO_MUSL|PYTHON_PACKAGE_MANAGER)$`)

// parseConfig copies the known keys into a new config, so that nothing else can
// pass. The names in it are validated when they come back in the plan.
func parseConfig(file string, data []byte) (Plan, error) {
	parse := markup.TOML
	if strings.HasSuffix(file, ".json") {
		parse = markup.JSON
	}
	doc, err := parse(string(text.Decode(data)), &markup.Budget{})
	if err != nil {
		return Plan{}, fmt.Errorf("%s: %w", file, err)
	}
	c := Plan{Providers: list(doc, "providers"), Variables: map[string]string{}, Phases: map[string]Phase{}}
	var ignored []string
	ignore := func(node *markup.Node, keys ...string) {
		ignored = append(ignored, slices.DeleteFunc(keys, func(key string) bool { return node.Get(key) == nil })...)
	}
	ignore(doc, "buildImage", "staticAssets")
	for _, name := range doc.Get("variables").Keys() {
		if strings.HasPrefix(name, "NIXPACKS_") && !harmless().MatchString(name) {
			ignored = append(ignored, name)
			continue
		}
		c.Variables[name] = doc.Get("variables", name).Text()
	}
	for _, name := range doc.Get("phases").Keys() {
		phase := doc.Get("phases", name)
		// Both choose Nix code, which would run as root in the build.
		ignore(phase, "nixOverlays", "nixpkgsArchive")
		c.Phases[name] = Phase{
			DependsOn: list(phase, "dependsOn"), NixPkgs: list(phase, "nixPkgs", "nixPackages"),
			NixLibs: list(phase, "nixLibs", "nixLibraries"), AptPkgs: list(phase, "aptPkgs", "aptPackages"),
			Cmds: list(phase, "cmds", "commands"), OnlyIncludeFiles: list(phase, "onlyIncludeFiles"),
			Paths: list(phase, "paths", "envPaths"),
		}
	}
	if slices.Sort(ignored); len(ignored) > 0 {
		names := text.Line(strings.Join(slices.Compact(ignored), ", "))
		c.Warnings = []string{fmt.Sprintf("ignored in %s, as a repository may not choose them: %.300s", file, names)}
	}
	return c, nil
}

// list reads the first of a key's spellings. It is nil only if all are missing.
func list(node *markup.Node, spellings ...string) []string {
	for _, key := range spellings {
		if value := node.Get(key); value.Kind() != markup.Missing {
			return append([]string{}, value.Texts()...)
		}
	}
	return nil
}
