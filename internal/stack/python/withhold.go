package python

import (
	"bytes"
	"path"

	"github.com/sandbox/sandbox/internal/stack"
)

// withhold keeps from the installer what describes a package, and the settings of tools that no install runs.
// A project's version goes too, if it is alone and nothing can ask for a version of it.
func (p *project) withhold(isOnlyProject bool) {
	const described = "keywords classifiers maintainers urls scripts"
	for dir := range p.packages {
		// Poetry 1 wants these two.
		keys := stack.Keys{"tool.poetry.description": `description = ""`, "tool.poetry.authors": "authors = []"}.
			Add("project", described+" description authors gui-scripts entry-points").
			Add("tool.poetry", described+" homepage repository documentation plugins").
			Add("tool", "bandit black bumpversion cibuildwheel codespell commitizen coverage flake8 isort mypy pylint "+
				"pyright pytest ruff towncrier ty")
		if isOnlyProject && len(p.packages) == 1 && p.withholdLockedVersion() {
			keys["project.version"] = `version = "` + stack.NoVersion + `"`
			keys["tool.poetry.version"] = keys["project.version"]
		}
		p.Withhold(path.Join(dir, pyproject), keys)
	}
}

// withholdLockedVersion reports whether the manager does not need the project's version. One that
// makes a lockfile does: the box gets that file.
func (p *project) withholdLockedVersion() bool {
	if p.manager == "" || !p.hasLockfile() {
		return p.manager == ""
	}
	file, name := p.file(lockfiles[p.manager]), canonical(p.root.name)
	if p.manager != uv {
		spelled := bytes.ReplaceAll(bytes.ToLower(p.Lockfile(file)), []byte("_"), []byte("-"))
		return !bytes.Contains(spelled, []byte("\n"+name+" = ")) && !bytes.Contains(spelled, []byte(`"`+name))
	}
	version := stack.OwnLockedVersion(p.Lockfile(file), name)
	if version == nil || p.root.project.Get("project", "version") == nil {
		return false
	}
	p.Withhold(file, version)
	return true
}
