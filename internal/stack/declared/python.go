package declared

import (
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

var (
	// environmentKeys say what tox and Hatch install.
	environmentKeys = []string{
		"deps", "extras", "dependencies", "extra-dependencies", "features", "dependency_groups", "dependency-groups",
	}

	requirementName = lazy.Regexp(`^[A-Za-z0-9][\w.-]*(\[[^\]]*\])?`)
	nameSeparators  = lazy.Regexp(`[-_.]+`)
	localSource     = lazy.Regexp(`(?m)^(source = \{ (editable|virtual|directory) =|` +
		`type = "directory"|editable = true)`)
)

func pythonName(name string) string {
	return nameSeparators().ReplaceAllString(strings.ToLower(name), "-")
}

func requirements(r *repository, src string) []string {
	return lines(r, strings.ReplaceAll(src, "\\\n", " "))
}

func pyproject(r *repository, src string) []string {
	doc := parse(markup.TOML, src)
	facts := pick(doc, "project.dependencies", "project.optional-dependencies",
		"dependency-groups", "build-system.requires", "tool.poetry.extras",
		"tool.poetry.dependencies", "tool.poetry.dev-dependencies", "tool.poetry.group.*.dependencies",
		"tool.uv.dev-dependencies", "tool.uv.sources", "tool.uv.workspace", "tool.uv.default-groups",
		"tool.uv.override-dependencies", "tool.uv.constraint-dependencies",
		"tool.pdm.dev-dependencies", "tool.pdm.resolution.overrides", "tool.rye.dev-dependencies",
		"tool.flit.metadata.requires", "tool.flit.metadata.requires-extra",
		"tool.setuptools.dynamic.dependencies", "tool.setuptools.dynamic.optional-dependencies")
	for i, fact := range facts {
		start := strings.LastIndexByte(fact, ' ') + 1
		wanted := requirementName().FindString(fact[start:])
		if name, _, _ := strings.Cut(wanted, "["); r.own[ownPackage{stack.Python, pythonName(name)}] {
			facts[i] = fact[:start] + wanted
		}
	}
	tox := doc.Get("tool", "tox")
	return slices.Concat(facts, search(doc.Get("tool", "hatch"), environmentKeys...), search(tox, environmentKeys...),
		search(parse(markup.INI, tox.Get("legacy_tox_ini").Text()), environmentKeys...))
}

func setupCfg(_ *repository, src string) []string {
	return search(parse(markup.INI, src),
		"install_requires", "tests_require", "setup_requires", "options.extras_require", "deps")
}

func setupPy(_ *repository, src string) []string {
	return pick(markup.SetupArguments(src), "install_requires", "extras_require", "tests_require", "setup_requires")
}

func pythonLock(_ *repository, src string) []string {
	return lockedPackages(src, localSource().MatchString)
}
