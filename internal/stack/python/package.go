package python

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
)

// A pyPackage is what the manifests in one folder say of it.
type pyPackage struct {
	dir string
	// manifest is the file that errors name.
	manifest string
	project  *markup.Node // pyproject.toml
	name     string
	python   stack.Requirement

	requires, testsRequire, setupRequires []string
	// extras and groups go by their canonical names. Poetry's have no items here.
	extras     map[string][]string
	groups     map[string][]*markup.Node
	groupNames []string
	// hasSetup is set when a setup.py builds it.
	hasSetup bool
	// computesNeeds is set when it has requirements that only its build would tell.
	computesNeeds bool
}

func (k *pyPackage) tool(keys ...string) *markup.Node { return k.project.Get("tool").Get(keys...) }

func (k *pyPackage) extraNames() []string { return slices.Sorted(maps.Keys(k.extras)) }

// module is the name by which it is most likely imported.
func (k *pyPackage) module() string { return strings.ReplaceAll(canonical(k.name), "-", "_") }

// ownPackage reads a package of the repository, once.
func (p *project) ownPackage(dir string) *pyPackage {
	if k := p.packages[dir]; k != nil {
		return k
	}
	k := &pyPackage{dir: dir, extras: map[string][]string{}, groups: map[string][]*markup.Node{}}
	k.manifest = path.Join(dir, pyproject)
	k.project = p.Parse(k.manifest, markup.TOML)
	p.AddText(k.manifest)
	p.readPyproject(k)
	p.readSetupCfg(k)
	p.readSetupPy(k)
	p.packages[dir] = k
	if k.name != "" {
		p.named[canonical(k.name)] = dir
	}
	return k
}

func (k *pyPackage) requirePython(file, text string) {
	if k.python.Text == "" {
		k.python = stack.Requirement{From: file, Text: text}
	}
}

func (k *pyPackage) addExtra(name string, requires []string) {
	k.extras[canonical(name)] = append(k.extras[canonical(name)], requires...)
}

func (k *pyPackage) addGroup(name string, items []*markup.Node) {
	name = canonical(name)
	if _, known := k.groups[name]; !known {
		k.groupNames = append(k.groupNames, name)
	}
	k.groups[name] = append(k.groups[name], items...)
}

func (p *project) readPyproject(k *pyPackage) {
	project, poetry, flit := k.project.Get("project"), k.tool("poetry"), k.tool("flit", "metadata")
	k.name = cmp.Or(project.Get("name").Text(), poetry.Get("name").Text(), flit.Get("module").Text())
	k.requirePython(k.manifest, cmp.Or(project.Get("requires-python"), poetry.Get("dependencies", "python")).Text())
	dynamic := k.tool("setuptools", "dynamic")
	k.requires = k.project.Select("project.dependencies", "tool.flit.metadata.requires").Texts()
	k.requires = append(k.requires, p.linesOf(k, dynamic.Get("dependencies", "file").Texts())...)
	isDynamic := slices.Contains(project.Get("dynamic").Texts(), "dependencies")
	k.computesNeeds = isDynamic && poetry == nil && dynamic.Get("dependencies") == nil
	for _, extras := range []*markup.Node{project.Get("optional-dependencies"), flit.Get("requires-extra")} {
		for _, name := range extras.Keys() {
			k.addExtra(name, extras.Get(name).Texts())
		}
	}
	for _, name := range dynamic.Get("optional-dependencies").Keys() {
		k.addExtra(name, p.linesOf(k, dynamic.Get("optional-dependencies", name, "file").Texts()))
	}
	for _, groups := range []*markup.Node{k.project.Get("dependency-groups"), k.tool("pdm", "dev-dependencies")} {
		for _, name := range groups.Keys() {
			k.addGroup(name, groups.Get(name).Items())
		}
	}
	if dev := cmp.Or(k.tool("uv", "dev-dependencies"), k.tool("rye", "dev-dependencies")); dev != nil {
		k.addGroup("dev", dev.Items())
	}
	for _, name := range poetry.Get("extras").Keys() {
		k.addExtra(name, nil)
	}
	for _, name := range poetry.Get("group").Keys() {
		k.addGroup(name, nil)
	}
}

// linesOf returns the requirements in the files that a manifest delegates to.
func (p *project) linesOf(k *pyPackage, names []string) []string {
	const limit = 100_000 // a manifest can name one file again and again
	var lines []string
	for _, name := range names {
		file := p.Local(k.manifest, k.dir, strings.TrimSpace(name))
		p.Track(file)
		more := markup.Lines(p.Text(file))
		if *p.referenced += len(more); *p.referenced > limit {
			p.Fail(k.manifest, "more than the limit of %d requirements", limit)
			return nil
		}
		lines = append(lines, more...)
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line[0] == '-' })
}

func (p *project) readSetupCfg(k *pyPackage) {
	file := path.Join(k.dir, "setup.cfg")
	cfg := p.Parse(file, markup.INI)
	one := func(section, key string) string { return strings.Join(cfg.Get(section, key).Texts(), " ") }
	list := func(section, key string) []string {
		if names, ok := strings.CutPrefix(one(section, key), "file:"); ok {
			return p.linesOf(k, strings.Split(names, ","))
		}
		return cfg.Get(section, key).Texts()
	}
	k.name = cmp.Or(k.name, one("metadata", "name"))
	k.requirePython(file, one("options", "python_requires"))
	k.requires = append(k.requires, list("options", "install_requires")...)
	for _, name := range cfg.Get("options.extras_require").Keys() {
		k.addExtra(name, list("options.extras_require", name))
	}
	k.testsRequire, k.setupRequires = list("options", "tests_require"), list("options", "setup_requires")
}

func (p *project) readSetupPy(k *pyPackage) {
	file := path.Join(k.dir, "setup.py")
	source := p.TextUpTo(stack.MaxParsedBytes, file)
	args := markup.SetupArguments(source)
	lines := func(value *markup.Node) []string { return markup.Lines(value.Texts()...) }
	if k.project == nil && args != nil {
		k.manifest = file
	}
	k.hasSetup = args != nil || strings.Contains(source, "setuptools") || strings.Contains(source, "distutils")
	k.name = cmp.Or(k.name, args.Get("name").Text())
	k.requirePython(file, args.Get("python_requires").Text())
	required := args.Get("install_requires")
	k.requires = append(k.requires, lines(required)...)
	isLiteral := required != nil && !slices.Contains(required.Items(), nil)
	computes := k.hasSetup && !isLiteral && strings.Contains(source, "install_requires")
	k.computesNeeds = computes || k.computesNeeds && len(k.requires) == 0
	for _, key := range args.Get("extras_require").Keys() {
		name, marker, _ := strings.Cut(key, ":")
		for _, line := range lines(args.Get("extras_require", key)) {
			if line = withMarker(line, marker); name == "" {
				k.requires = append(k.requires, line)
			} else {
				k.addExtra(name, []string{line})
			}
		}
	}
	k.testsRequire = slices.Concat(k.testsRequire, lines(args.Get("tests_require")))
	k.setupRequires = slices.Concat(k.setupRequires, lines(args.Get("setup_requires")))
}
