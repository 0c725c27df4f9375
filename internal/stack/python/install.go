package python

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

var (
	//go:embed install.sh
	installScript string
	//go:embed managers.sh
	managersScript string
	//go:embed backends.sh
	backendsScript string
	//go:embed dated.sh
	datedScript string
	//go:embed get_uv.sh
	getUvScript string
	//go:embed ask.py
	askScript string
	//go:embed launch.py
	launchScript string

	stepNames = map[manager]string{
		"": "pip install", uv: "uv sync", poetry: "poetry install", pdm: "pdm sync", pipenv: "pipenv sync",
	}
)

// install adds the project's steps, and reports whether it has an environment.
func (p *project) install(runtime stack.Runtime) bool {
	var built []*pyPackage
	var folders []string
	for _, dir := range stack.OutermostFirst(slices.Collect(maps.Keys(p.packages))) {
		if k := p.packages[dir]; p.isPackage(k) {
			built = append(built, k)
		} else if root := stack.InBox(dir); !strings.Contains(root, "\n") {
			folders = append(folders, root+"/src", root)
		}
	}
	if len(built) == 0 && !p.fetches() && !p.pytest && p.manager == "" {
		return false
	}
	p.Generate("ask.py", askScript)
	p.Generate("launch.py", launchScript)
	p.AddText(p.file("uv.toml"))
	p.Setenv(managerEnv[p.manager]...)
	start := []string{"older_pythons=" + shell.Quote(olderPythons(runtime)), shell.Join("start", p.managerVersion(uv))}
	calls := slices.Concat(start, p.dateCalls(), p.dependencyCalls())
	if len(p.guessed) > 0 {
		calls = append(calls, shell.Join("guess", p.generateList("conda", p.guessed)))
	}
	if p.pytest && p.named["pytest"] == "" {
		calls = append(calls, "ensure_pytest")
	}
	if len(folders) > 0 {
		calls = append(calls, shell.Join(append([]string{"import_from"}, folders...)...))
	}
	calls = append(calls, p.addBuilds(built)...)
	if p.tox.file != "" && !p.tox.outdated {
		getTox := []string{"get_tox", p.generateList("tox", p.toxWheels())}
		calls = append(calls, shell.Join(append(getTox, p.tox.requires...)...))
	}
	if p.manager == pdm {
		calls = append(calls, "index_wheels")
	}
	p.Install(stepNames[p.manager], p.dir, calls...)
	p.noteLeftOut()
	return true
}

// generateList gives the installer a requirements file of ours.
func (p *project) generateList(name string, lines []string) string {
	text := strings.Join(lines, "\n")
	if text != "" {
		text += "\n"
	}
	return p.Generate(fmt.Sprintf("%s-%d.txt", name, p.id), text)
}

// listCalls returns the calls that hand a list to need or wish.
func (p *project) listCalls(function, name string, n needs) []string {
	var calls []string
	for _, file := range n.files {
		calls = append(calls, shell.Join(function, stack.InBox(file)))
	}
	if len(n.lines) > 0 {
		calls = append(calls, shell.Join(function, p.generateList(name, n.lines)))
	}
	return calls
}

func (p *project) dependencyCalls() []string {
	calls := p.computedCalls()
	if p.manager != "" && p.manager != uv {
		get := shell.Join("get_tool", string(p.manager), string(p.manager)+p.managerVersion(p.manager))
		if !p.fetches() {
			return append(calls, get+" || "+shell.Join("lost", string(p.manager)+" could not be fetched"), "install_files")
		}
		calls = append(calls, get)
	}
	plain := func(runtime string) []string {
		return slices.Concat(p.listCalls(runtime, "runtime", p.runtime), p.listCalls("wish", "development", p.development))
	}
	switch {
	case p.manager == "":
		calls = append(calls, plain("need")...)
	case p.manager == uv && !p.fetches():
		calls = append(calls, "! has_uv || "+p.managerCall())
	case p.manager == uv && !p.hasLockfile() && !p.needsUv():
		// Locking is for every platform and version, and can fail where this one would not.
		calls = append(calls, "if "+p.managerCall()+"; then hold_pins; else",
			"may_do_without || exit", "unset UV_CACHE_DIR", strings.Join(plain("need"), "\n"), "fi")
	case p.manager == pipenv: // a Pipfile stands beside the package's own manifest
		calls = slices.Concat(calls, []string{p.managerCall(), "hold_pins"}, plain("wish"))
	default:
		calls = append(calls, p.managerCall(), "hold_pins")
		calls = append(calls, p.listCalls("wish", "", needs{files: p.runtime.files})...)
	}
	calls = append(append(calls, p.listCalls("wish", "hinted", p.hinted)...), "install_files")
	isDefault := func(index *markup.Node) bool { return index.Get("default").Text() == "true" }
	if p.ownIndex || slices.ContainsFunc(p.uvIndexes(), isDefault) {
		// uv would prefer the user's mirror, which stands only for the public index.
		calls = slices.Insert(calls, 0, "mirror=${UV_DEFAULT_INDEX-}", "unset UV_DEFAULT_INDEX")
		calls = append(calls, `[ -z "$mirror" ] || export UV_DEFAULT_INDEX="$mirror"`)
	}
	return calls
}

var lockedName = lazy.Regexp(`(?m)^(?:name = "([\w.-]+)"| {8}"([\w.-]+)": \{)`)

// dateCalls give the install its date, unless all that it fetches for the tests is pinned.
func (p *project) dateCalls() []string {
	if p.hasLockfile() {
		for _, m := range lockedName().FindAllSubmatch(p.Lockfile(p.file(lockfiles[p.manager])), maxLocked) {
			p.pinned[canonical(string(m[1])+string(m[2]))] = true
		}
	} else if p.manager == pipenv {
		p.Undatable(p.dir, "Pipenv")
		return nil
	}
	isLoose := func(name string) bool { return !p.pinned[name] && p.named[name] == "" }
	if len(p.pinned) > 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(p.wanted)), isLoose) &&
		!(p.pytest && isLoose("pytest")) {
		return nil
	}
	if calls := p.Dated(); calls != nil {
		return append(calls, "uv_as_of")
	}
	return nil
}

const maxLocked = 100_000

// needsUv reports whether the requirements alone would name other packages than the project means.
func (p *project) needsUv() bool {
	return slices.ContainsFunc(p.members, func(dir string) bool {
		return slices.ContainsFunc(p.packages[dir].tool("uv", "sources").Values(), func(source *markup.Node) bool {
			return source.Get("workspace") == nil && source.Get("path") == nil
		})
	})
}

// toxWheels lists what tox installs into an environment of its own.
func (p *project) toxWheels() []string {
	if p.tox.locked {
		return nil
	}
	// A second reading of the project, which chooses only what tox does.
	t := &project{
		Repo: p.Repo, dir: p.dir, root: p.root, manager: poetry, tox: p.tox, referenced: p.referenced,
		packages: maps.Clone(p.packages), named: maps.Clone(p.named), wanted: map[string]bool{}, visited: map[visit]bool{},
		pinned: map[string]bool{},
	}
	t.addToxNeeds()
	lines := slices.Concat(t.hinted.lines, t.development.lines)
	for _, file := range t.hinted.files {
		lines = append(lines, "-r "+shell.Quote(stack.InBox(file)))
	}
	return lines
}

// noteLeftOut names what was not asked for. Others may still bring in its packages.
func (p *project) noteLeftOut() {
	isMissing := func(line string) bool { return !p.wanted[nameIn(line)] }
	extras := slices.DeleteFunc(p.root.extraNames(), func(extra string) bool {
		lines := p.root.extras[extra]
		return p.visited[visit{"extra", p.dir, extra}] || len(lines) > 0 && !slices.ContainsFunc(lines, isMissing)
	})
	if len(extras) > 0 && (p.manager != pdm || !p.hasLockfile()) {
		p.Note("%s: these extras were not selected: %s", p.root.manifest, text.Some(extras))
	}
	if files := slices.DeleteFunc(p.spareFiles, p.IsInput); len(files) > 0 {
		p.Note("these requirements files are not installed: %s", text.Some(files))
	}
}
