package python

import (
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/declared"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

var (
	// environmentKeys say what tox and Hatch install.
	environmentKeys = []string{
		"deps", "extras", "dependencies", "extra-dependencies", "features", "dependency_groups", "dependency-groups",
	}
	setupKeys = []string{"install_requires", "extras_require", "tests_require", "setup_requires"}

	requirementName = lazy.Regexp(`^[A-Za-z0-9][\w.-]*(\[[^\]]*\])?`)
	localSource     = lazy.Regexp(`(?m)^(source = \{ (editable|virtual|directory) =|type = "directory"|editable = true)`)
)

func readers(manifests []stack.File) declared.Readers {
	own := map[string]bool{}
	for _, src := range stack.TextsOf(manifests, pyproject) {
		name := markup.Lenient(markup.TOML, src).Get("project", "name").Text()
		own[canonical(name)] = name != ""
	}
	isLocal := func(entry string) bool { return localSource().MatchString(entry) }
	return declared.Readers{
		pyproject:      func(src string) []string { return pyprojectFacts(markup.Lenient(markup.TOML, src), own) },
		"setup.py":     func(src string) []string { return declared.Pick(markup.SetupArguments(src), setupKeys...) },
		"setup.cfg":    declared.Anywhere(markup.INI, append(setupKeys, "options.extras_require", "deps")...),
		"tox.ini":      declared.Anywhere(markup.INI, environmentKeys...),
		"noxfile.py":   declared.Matching(`\.install\([^)]*\)`),
		"Pipfile":      declared.Fields(markup.TOML, "packages", "dev-packages", "source"),
		"Pipfile.lock": declared.Fields(markup.JSON, "default", "develop"),

		"tox.toml hatch.toml":          declared.Anywhere(markup.TOML, environmentKeys...),
		"uv.lock poetry.lock pdm.lock": declared.LockedPackages(isLocal),
	}
}

// pyprojectFacts leaves out the versions of the repository's own packages, which a release changes.
func pyprojectFacts(doc *markup.Node, own map[string]bool) []string {
	facts := declared.Pick(doc, "project.dependencies", "project.optional-dependencies",
		"dependency-groups", "build-system.requires", "tool.poetry.extras",
		"tool.poetry.dependencies", "tool.poetry.dev-dependencies", "tool.poetry.group",
		"tool.uv.dev-dependencies", "tool.uv.sources", "tool.uv.workspace", "tool.uv.default-groups",
		"tool.uv.override-dependencies", "tool.uv.constraint-dependencies",
		"tool.pdm.dev-dependencies", "tool.pdm.resolution.overrides", "tool.rye.dev-dependencies",
		"tool.flit.metadata.requires", "tool.flit.metadata.requires-extra",
		"tool.setuptools.dynamic.dependencies", "tool.setuptools.dynamic.optional-dependencies")
	for i, fact := range facts {
		start := strings.LastIndexByte(fact, ' ') + 1
		wanted := requirementName().FindString(fact[start:])
		if name, _, _ := strings.Cut(wanted, "["); own[canonical(name)] {
			facts[i] = fact[:start] + wanted
		}
	}
	tox := doc.Get("tool", "tox")
	legacy := markup.Lenient(markup.INI, tox.Get("legacy_tox_ini").Text())
	for _, settings := range []*markup.Node{doc.Get("tool", "hatch"), tox, legacy} {
		facts = append(facts, declared.Search(settings, environmentKeys...)...)
	}
	return facts
}
