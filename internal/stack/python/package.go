package python

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
)

// A pyPackage is what the manifests in one folder say of it.
type pyPackage struct {
	dir string
	// manifest is the file that errors name.
	manifest      string
	project       *markup.Node // pyproject.toml
	name, version string
	python        stack.Requirement
	requires      []string
	extras        map[string][]string
	// entryPoints holds each group's "name = module:object" lines.
	entryPoints map[string][]string
	// roots are the folders to import from, relative to dir.
	roots []string
	// unread is set when setup.py has requirements that only running it would tell.
	unread bool
	// extensions is set when setup.py has modules to compile.
	extensions bool
}

// ownPackage reads a package of the repository, once.
func (p *planner) ownPackage(y *pyProject, dir string) *pyPackage {
	if k := y.packages[dir]; k != nil {
		return k
	}
	k := &pyPackage{dir: dir, manifest: path.Join(dir, "pyproject.toml"), extras: map[string][]string{}, entryPoints: map[string][]string{}}
	k.project = p.Parse(k.manifest, markup.TOML)
	p.AddText(k.manifest, path.Join(dir, "setup.cfg"))
	p.readPyproject(k)
	p.readPoetry(k)
	p.readSetupCfg(k)
	p.readSetupPy(k)
	y.packages[dir] = k
	if k.name != "" {
		y.named[canonical(k.name)] = dir
	}
	return k
}

func (k *pyPackage) wishPython(file, text string) {
	if k.python.Text == "" {
		k.python = stack.Requirement{From: file, Text: text}
	}
}

func (k *pyPackage) addExtra(name string, requires []string) {
	k.extras[canonical(name)] = append(k.extras[canonical(name)], requires...)
}

func (k *pyPackage) addEntryPoints(group string, table *markup.Node) {
	for _, name := range table.Keys() {
		target := table.Get(name)
		k.entryPoints[group] = append(k.entryPoints[group], name+" = "+cmp.Or(target.Text(), target.Get("callable").Text(), target.Get("reference").Text()))
	}
}

func (p *planner) readPyproject(k *pyPackage) {
	project, tool := k.project.Get("project"), k.project.Get("tool")
	k.name, k.version = project.Get("name").Text(), project.Get("version").Text()
	k.wishPython(k.manifest, project.Get("requires-python").Text())
	dynamic := tool.Get("setuptools", "dynamic")
	k.requires = slices.Concat(project.Get("dependencies").Texts(), p.linesOf(k, dynamic.Get("dependencies", "file").Texts()))
	for _, name := range project.Get("optional-dependencies").Keys() {
		k.addExtra(name, project.Get("optional-dependencies", name).Texts())
	}
	for _, name := range dynamic.Get("optional-dependencies").Keys() {
		k.addExtra(name, p.linesOf(k, dynamic.Get("optional-dependencies", name, "file").Texts()))
	}
	k.addEntryPoints("console_scripts", project.Get("scripts"))
	k.addEntryPoints("gui_scripts", project.Get("gui-scripts"))
	for _, group := range project.Get("entry-points").Keys() {
		k.addEntryPoints(group, project.Get("entry-points", group))
	}
	k.roots = slices.Concat(tool.Get("setuptools", "package-dir", "").Texts(), tool.Get("setuptools", "packages", "find", "where").Texts(),
		tool.Get("maturin", "python-source").Texts(), tool.Get("pdm", "build", "package-dir").Texts(), tool.Get("uv", "build-backend", "module-root").Texts())
	for _, folder := range tool.Get("hatch", "build", "targets", "wheel", "packages").Texts() {
		k.roots = append(k.roots, path.Dir(path.Clean(folder)))
	}
}

// linesOf returns the requirements in the files that a manifest delegates to.
func (p *planner) linesOf(k *pyPackage, names []string) []string {
	var lines []string
	for _, name := range names {
		if file, ok := p.Local(k.manifest, k.dir, strings.TrimSpace(name)); ok {
			lines = append(lines, p.refer(k, requirementLines(p.Text(file)))...)
		}
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line[0] == '-' })
}

// refer bounds the requirements that a manifest multiplies by naming them again and again.
func (p *planner) refer(k *pyPackage, lines []string) []string {
	const limit = 1_000_000
	if p.referenced += len(lines); p.referenced > limit {
		p.Fail(k.manifest, "more than the limit of %d requirements", limit)
		return nil
	}
	return lines
}

func (p *planner) readSetupCfg(k *pyPackage) {
	file := path.Join(k.dir, "setup.cfg")
	cfg := p.Parse(file, markup.INI)
	one := func(section, key string) string { return strings.Join(cfg.Get(section, key).Texts(), " ") }
	list := func(section, key string) []string {
		if names, ok := strings.CutPrefix(one(section, key), "file:"); ok {
			return p.linesOf(k, strings.Split(names, ","))
		}
		return cfg.Get(section, key).Texts()
	}
	k.name, k.version = cmp.Or(k.name, one("metadata", "name")), cmp.Or(k.version, one("metadata", "version"))
	k.wishPython(file, one("options", "python_requires"))
	k.requires = append(k.requires, list("options", "install_requires")...)
	for _, name := range cfg.Get("options.extras_require").Keys() {
		k.addExtra(name, list("options.extras_require", name))
	}
	k.addExtra("test", list("options", "tests_require"))
	for _, group := range cfg.Get("options.entry_points").Keys() {
		k.entryPoints[group] = append(k.entryPoints[group], list("options.entry_points", group)...)
	}
	if root, ok := strings.CutPrefix(one("options", "package_dir"), "="); ok {
		k.roots = append(k.roots, strings.TrimSpace(root))
	}
}

func (p *planner) readSetupPy(k *pyPackage) {
	file := path.Join(k.dir, "setup.py")
	args := markup.SetupArguments(p.Text(file))
	lines := func(value *markup.Node) []string { return requirementLines(strings.Join(value.Texts(), "\n")) }
	if k.project == nil && args != nil {
		k.manifest = file
	}
	k.name, k.version = cmp.Or(k.name, args.Get("name").Text()), cmp.Or(k.version, args.Get("version").Text())
	k.wishPython(file, args.Get("python_requires").Text())
	k.requires = append(k.requires, lines(args.Get("install_requires"))...)
	k.extensions = slices.Contains(args.Keys(), "ext_modules")
	k.unread = slices.Contains(args.Keys(), "install_requires") && args.Get("install_requires") == nil
	for _, key := range args.Get("extras_require").Keys() {
		name, marker, _ := strings.Cut(key, ":")
		for _, line := range lines(args.Get("extras_require", key)) {
			if line = withMarkers(line, marker); name == "" {
				k.requires = append(k.requires, line)
			} else {
				k.addExtra(name, []string{line})
			}
		}
	}
	k.addExtra("test", lines(args.Get("tests_require")))
	for _, group := range args.Get("entry_points").Keys() {
		k.entryPoints[group] = append(k.entryPoints[group], lines(args.Get("entry_points", group))...)
	}
	k.roots = append(k.roots, args.Get("package_dir", "").Texts()...)
}

// addPackage adds what a package of the repository needs, with those extras.
func (p *planner) addPackage(y *pyProject, dir string, extras []string) {
	k := p.ownPackage(y, dir)
	if y.once("package", dir, "") {
		p.require(y, k, k.manifest, k.requires...)
		if k.extensions {
			p.require(y, k, k.manifest, append([]string{"setuptools"}, k.project.Get("build-system", "requires").Texts()...)...)
		}
	}
	for _, extra := range extras {
		if extra = canonical(extra); y.once("extra", dir, extra) {
			p.require(y, k, k.manifest, k.extras[extra]...)
		}
	}
}

// forDevelopment matches the names of extras, groups and requirements files that tests may need.
var forDevelopment = lazy.Regexp(`(?i)(^|[-_./])(dev(el(op(ment)?)?)?|(unit|py)?test(s|ing)?|ci|cov(erage)?|lint(ing)?|typing|local)($|[-_./])`)

// addDevelopment adds the extras and the groups that tests may need.
func (p *planner) addDevelopment(y *pyProject, k *pyPackage) {
	tool := k.project.Get("tool")
	extras := slices.Sorted(maps.Keys(k.extras))
	for _, extra := range extras {
		if forDevelopment().MatchString(extra) {
			p.addPackage(y, k.dir, []string{extra})
		}
	}
	defaults := tool.Get("uv", "default-groups").Texts()
	for _, group := range k.project.Get("dependency-groups").Keys() {
		if forDevelopment().MatchString(group) || slices.Contains(defaults, group) || slices.Contains(defaults, "all") {
			p.addGroup(y, k, group)
		}
	}
	p.require(y, k, k.manifest, slices.Concat(tool.Get("uv", "dev-dependencies").Texts(), poetryDevelopment(k))...)
	for _, group := range tool.Get("pdm", "dev-dependencies").Keys() {
		p.require(y, k, k.manifest, tool.Get("pdm", "dev-dependencies", group).Texts()...)
	}
	for _, env := range []string{"default", "test", "hatch-test"} {
		settings := tool.Get("hatch", "envs", env)
		p.require(y, k, k.manifest, slices.Concat(settings.Get("dependencies").Texts(), settings.Get("extra-dependencies").Texts())...)
		p.addPackage(y, k.dir, settings.Get("features").Texts())
	}
	extras = slices.DeleteFunc(extras, func(extra string) bool { return y.visited[visit{"extra", k.dir, extra}] })
	if len(extras) > 0 {
		p.Note("%s: these extras are not installed: %s", k.manifest, stack.Some(extras))
	}
}

func (p *planner) addGroup(y *pyProject, k *pyPackage, name string) {
	if !y.once("group", k.dir, canonical(name)) {
		return
	}
	groups := k.project.Get("dependency-groups")
	for _, group := range groups.Keys() {
		if canonical(group) != canonical(name) {
			continue
		}
		for _, item := range groups.Get(group).Items() {
			if included := item.Get("include-group"); included != nil {
				p.addGroup(y, k, included.Text())
			} else {
				p.require(y, k, k.manifest, item.Text())
			}
		}
	}
}
