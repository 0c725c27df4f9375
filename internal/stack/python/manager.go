package python

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// A manager is named as its program is.
type manager string

const (
	uv     manager = "uv"
	poetry manager = "poetry"
	pdm    manager = "pdm"
	pipenv manager = "pipenv"
)

var (
	lockfiles     = map[manager]string{uv: "uv.lock", poetry: "poetry.lock", pdm: "pdm.lock", pipenv: "Pipfile.lock"}
	settingsFiles = map[manager][]string{poetry: {"poetry.toml"}, pdm: {"pdm.toml"}, pipenv: {"Pipfile"}}
	managerEnv    = map[manager][]string{pdm: {"PDM_CHECK_UPDATE=false"}, pipenv: {"PIPENV_VERBOSITY=-1"}}

	plainName    = lazy.Regexp(`^[a-z0-9][a-z0-9-]*$`)
	uvCommand    = lazy.Regexp(`\buv (sync|run)\b`)
	lockedGroup  = lazy.Regexp(`(?m)^groups = \[.*`)
	lockedSource = lazy.Regexp(`^source = \{ (\w+) = "([^"]*)"`)
)

// findManager goes by the lockfile, and then by the manifests' settings.
func (p *project) findManager() manager {
	k := p.root
	for _, m := range []manager{uv, poetry, pdm, pipenv} {
		if p.Has(p.dir, lockfiles[m]) && (m == pipenv && p.pipfile != nil || m != pipenv && k.project != nil) {
			return m
		}
	}
	isDependencies := func(field string) bool { return strings.HasSuffix(field, "dependencies") }
	project := k.project.Get("project")
	static := project != nil && !slices.ContainsFunc(project.Get("dynamic").Texts(), isDependencies)
	switch {
	case k.tool("poetry").HasAny("dependencies", "dev-dependencies", "group", "source"):
		return poetry
	case k.tool("uv", "workspace") != nil, static && k.tool("uv") != nil && k.tool("uv", "managed").Text() != "false":
		return uv
	case static && k.tool("pdm").HasAny("dev-dependencies", "source", "scripts", "resolution"):
		return pdm
	case p.pipfile != nil:
		return pipenv
	case static && slices.ContainsFunc(p.workflowCalls(), usesUV):
		return uv
	}
	return ""
}

func (p *project) hasLockfile() bool { return p.manager != "" && p.Has(p.dir, lockfiles[p.manager]) }

// byName looks up a name as it is written, or else in its canonical spellings.
func byName(table *markup.Node, name string) *markup.Node {
	return cmp.Or(table.Get(name), table.Get(canonical(name)), table.Get(strings.ReplaceAll(canonical(name), "-", "_")))
}

// sourcePath returns the path that uv's sources give a dependency, if any.
func (k *pyPackage) sourcePath(name string) string {
	for _, source := range byName(k.tool("uv", "sources"), name).Items() {
		if folder := source.Get("path").Text(); folder != "" {
			return folder
		}
	}
	return ""
}

// addPoetry follows a package's dependencies in Poetry's own form.
func (p *project) addPoetry(to *needs, k *pyPackage) {
	settings := k.tool("poetry")
	tables := []*markup.Node{settings.Get("dependencies")}
	if k == p.root {
		tables = append(tables, settings.Select("dev-dependencies", "group.*.dependencies").Items()...)
	} else if p.manager != poetry && len(tables[0].Keys()) > 1 {
		// uv has the backend read them, which looks for these files.
		for _, file := range stack.AllWithin(k.dir, append(settings.Get("readme").Texts(), k.module()+"/__init__.py")...) {
			p.Stub(file, "")
		}
		to.files = append(to.files, k.manifest)
	}
	p.addTables(k.manifest, k.dir, tables...)
}

// addTables finds the repository's own packages among the dependencies of Poetry or Pipenv.
func (p *project) addTables(file, dir string, tables ...*markup.Node) {
	for _, table := range tables {
		for _, name := range table.Keys() {
			for _, item := range table.Get(name).Items() {
				place := filePrefix().ReplaceAllString(cmp.Or(item.Select("path", "file").Texts()...), "")
				if r := (requirement{name: name, url: place, extras: item.Get("extras").Texts()}); name != "python" {
					p.takeLocal(&p.runtime, file, dir, &r)
				}
			}
		}
	}
}

// managerVersion returns what follows a manager's name in a requirement for it.
func (p *project) managerVersion(m manager) string {
	var wanted string
	switch m {
	case poetry:
		wanted = p.root.tool("poetry", "requires-poetry").Text()
	case uv:
		wanted = cmp.Or(p.uvSettings().Get("required-version").Text(), p.root.tool("uv", "required-version").Text())
	case pdm:
		return "[locked]" // with the dependencies that it was released with: it sets them no upper bounds
	}
	switch wanted = strings.ReplaceAll(wanted, " ", ""); {
	case wanted == "" || wanted == "*":
		return ""
	case wanted[0] == '^' || wanted[0] == '~' && !strings.HasPrefix(wanted, "~="):
		return "~=" + wanted[1:]
	case wanted[0] >= '0' && wanted[0] <= '9':
		return "==" + wanted
	}
	return wanted
}

// managerCall returns the call that installs from the lockfile.
func (p *project) managerCall() string {
	p.AddText(stack.InEach([]string{p.dir}, append(settingsFiles[p.manager], lockfiles[p.manager])...)...)
	extras, groups := p.withoutConflicts("extra", p.extras), p.withoutConflicts("group", p.groups)
	if p.manager == uv { // it does not read PDM's table
		groups = slices.DeleteFunc(groups, func(group string) bool {
			return group != "dev" && byName(p.root.tool("pdm", "dev-dependencies"), group) != nil &&
				byName(p.root.project.Get("dependency-groups"), group) == nil
		})
	}
	testExtras, testGroups := namedForTests(extras), namedForTests(groups)
	var args []string
	switch p.manager {
	case uv:
		own, elsewhere := p.lockedSources()
		args = []string{
			flags("--extra", extras) + flags("--group", groups),
			"--no-default-groups " + flags("--extra", testExtras) + flags("--group", testGroups),
			flags("", own), flags("", elsewhere),
		}
	case poetry:
		optional := slices.DeleteFunc(groups, func(group string) bool {
			return byName(p.root.tool("poetry", "group"), group).Get("optional").Text() != "true"
		})
		args = []string{
			flags("-E", extras) + flags("--with", optional),
			flags("-E", testExtras) + flags("--only", append(testGroups, "main")),
		}
	case pdm:
		tests := slices.Concat(testExtras, testGroups)
		if locked := lockedGroup().Find(p.Lockfile(p.file(lockfiles[pdm]))); locked != nil {
			tests = slices.DeleteFunc(tests, func(group string) bool { return !bytes.Contains(locked, []byte(`"`+group+`"`)) })
		}
		args = []string{flags("-G", extras), cmp.Or(flags("-G", tests), "--prod")}
	}
	return shell.Join(append([]string{string(p.manager) + "_install"}, args...)...)
}

func namedForTests(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !forTests().MatchString(name) })
}

// flags gives each name a flag, in a list that the shell will split.
func flags(flag string, names []string) string {
	var list strings.Builder
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if plainName().MatchString(name) {
			list.WriteString(strings.TrimLeft(flag+" "+name+" ", " "))
		}
	}
	return list.String()
}

// withoutConflicts keeps the first of the extras or groups that uv cannot install together.
func (p *project) withoutConflicts(kind string, names []string) []string {
	chosen := map[string]bool{}
	for _, name := range names {
		chosen[name] = true
	}
	for _, set := range p.root.tool("uv", "conflicts").Items() {
		taken := false
		for _, item := range set.Items() {
			if name := canonical(item.Get(kind).Text()); chosen[name] {
				chosen[name], taken = !taken, true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !chosen[name] })
}

// lockedSources names the packages of uv.lock that are the repository's own, and
// those that come from elsewhere than the default index. It reads lines, since a
// lockfile can be far larger than a manifest.
func (p *project) lockedSources() (own, elsewhere []string) {
	const maxLockedSources = 2000
	named := map[string]bool{}
	for _, index := range p.uvIndexes() {
		named[strings.TrimRight(index.Get("url").Text(), "/")] = true
	}
	for name, dir := range p.named {
		if !slices.Contains(p.members, dir) {
			own = append(own, name)
		}
	}
	name := ""
	for line := range bytes.Lines(p.Lockfile(p.file(lockfiles[uv]))) {
		if rest, ok := bytes.CutPrefix(line, []byte("name = ")); ok {
			name = string(bytes.Trim(rest, "\"\n"))
		} else if m := lockedSource().FindSubmatch(line); m != nil && len(own)+len(elsewhere) < maxLockedSources {
			switch kind, place := string(m[1]), string(m[2]); {
			case kind == "editable" || kind == "directory" || kind == "virtual":
				if !slices.Contains(p.members, path.Join(p.dir, place)) {
					own = append(own, name)
				}
			case kind != "registry" || named[strings.TrimRight(place, "/")]:
				elsewhere = append(elsewhere, name)
			}
		}
	}
	return own, elsewhere
}

func (p *project) uvSettings() *markup.Node { return p.Parse(p.file("uv.toml"), markup.TOML) }

// uvIndexes returns the indexes that the settings add to the public one.
func (p *project) uvIndexes() []*markup.Node {
	indexes := p.uvSettings().Select("index").Items()
	for _, member := range p.members {
		indexes = append(indexes, p.packages[member].tool("uv", "index").Items()...)
	}
	isPublic := func(index *markup.Node) bool { return strings.EqualFold(index.Get("name").Text(), "pypi") }
	return slices.DeleteFunc(indexes, isPublic)
}
