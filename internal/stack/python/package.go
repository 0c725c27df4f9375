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
	extras map[string][]string
	groups map[string][]*markup.Node
	// hasSetup is set when a setup.py builds it.
	hasSetup bool
	// computesNeeds is set when it has requirements that only its build would tell.
	computesNeeds bool
	// computesExtras is the same for those of its tests.
	computesExtras bool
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
	p.readSetup(k)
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

func (k *pyPackage) addExtra(name string, requires ...string) {
	k.extras[canonical(name)] = append(k.extras[canonical(name)], requires...)
}

func (p *project) readPyproject(k *pyPackage) {
	project, poetry, flit := k.project.Get("project"), k.tool("poetry"), k.tool("flit", "metadata")
	k.name = cmp.Or(project.Get("name").Text(), poetry.Get("name").Text(), flit.Get("module").Text())
	k.requirePython(k.manifest, cmp.Or(project.Get("requires-python"), poetry.Get("dependencies", "python")).Text())
	dynamic := k.tool("setuptools", "dynamic")
	k.requires = p.listed(k, k.project.Select("project.dependencies", "tool.flit.metadata.requires"))
	k.requires = append(k.requires, p.listed(k, dynamic.Get("dependencies"))...)
	isDynamic := slices.Contains(project.Get("dynamic").Texts(), "dependencies")
	k.computesNeeds = isDynamic && poetry == nil && dynamic.Get("dependencies") == nil
	for _, extras := range k.project.Select("project.optional-dependencies", "tool.flit.metadata.requires-extra",
		"tool.setuptools.dynamic.optional-dependencies").Items() {
		for _, name := range extras.Keys() {
			k.addExtra(name, p.listed(k, extras.Get(name))...)
		}
	}
	for _, name := range poetry.Get("extras").Keys() {
		k.addExtra(name)
	}
	for _, name := range poetry.Get("group").Keys() {
		k.groups[canonical(name)] = nil
	}
	for _, groups := range []*markup.Node{k.project.Get("dependency-groups"), k.tool("pdm", "dev-dependencies")} {
		for _, name := range groups.Keys() {
			k.groups[canonical(name)] = append(k.groups[canonical(name)], groups.Get(name).Items()...)
		}
	}
	if dev := cmp.Or(k.tool("uv", "dev-dependencies"), k.tool("rye", "dev-dependencies")); dev != nil {
		k.groups["dev"] = append(k.groups["dev"], dev.Items()...)
	}
}

// listed returns the requirements of a setting, which may delegate to files.
func (p *project) listed(k *pyPackage, setting *markup.Node) []string {
	const limit = 100_000 // a manifest can name one file again and again
	lines, names := markup.Lines(setting.Texts()...), setting.Get("file").Texts()
	if files, delegates := strings.CutPrefix(strings.Join(lines, " "), "file:"); delegates {
		lines, names = nil, strings.Split(files, ",")
	}
	for _, name := range names {
		file := p.Local(k.manifest, k.dir, strings.TrimSpace(name))
		p.Track(file)
		more := markup.Lines(p.Text(file))
		if *p.referenced += len(more); *p.referenced > limit {
			p.Fail(k.manifest, "more than the limit of %d requirements", limit)
			return nil
		}
		lines = append(lines, slices.DeleteFunc(more, func(line string) bool { return line[0] == '-' })...)
	}
	return lines
}

// readSetup reads setup.cfg and setup.py.
func (p *project) readSetup(k *pyPackage) {
	cfgFile, file := path.Join(k.dir, "setup.cfg"), path.Join(k.dir, "setup.py")
	cfg, source := p.Parse(cfgFile, markup.INI), p.TextUpTo(stack.MaxParsedBytes, file)
	args := markup.SetupArguments(source)
	if k.project == nil && args != nil {
		k.manifest = file
	}
	k.name = cmp.Or(k.name, cmp.Or(cfg.Get("metadata", "name").Texts()...), args.Get("name").Text())
	p.readSetupOptions(k, cfgFile, cfg.Get("options"), cfg.Get("options.extras_require"))
	p.readSetupOptions(k, file, args, args.Get("extras_require"))
	k.hasSetup = args != nil || strings.Contains(source, "setuptools") || strings.Contains(source, "distutils")
	computes := func(key string) bool {
		parts := slices.Concat(args.Get(key).Values(), args.Get(key).Items())
		isComputed := func(part *markup.Node) bool { return part == nil || slices.Contains(part.Items(), nil) }
		return k.hasSetup && strings.Contains(source, key) && (args.Get(key) == nil || slices.ContainsFunc(parts, isComputed))
	}
	k.computesNeeds = computes("install_requires") || k.computesNeeds && len(k.requires) == 0
	k.computesExtras = computes("extras_require") || computes("tests_require")
}

func (p *project) readSetupOptions(k *pyPackage, file string, options, extras *markup.Node) {
	k.requirePython(file, strings.Join(options.Get("python_requires").Texts(), " "))
	k.requires = append(k.requires, p.listed(k, options.Get("install_requires"))...)
	k.testsRequire = append(k.testsRequire, p.listed(k, options.Get("tests_require"))...)
	k.setupRequires = append(k.setupRequires, p.listed(k, options.Get("setup_requires"))...)
	for _, key := range extras.Keys() {
		name, marker, _ := strings.Cut(key, ":")
		for _, line := range p.listed(k, extras.Get(key)) {
			if line = withMarker(line, marker); name == "" {
				k.requires = append(k.requires, line)
			} else {
				k.addExtra(name, line)
			}
		}
	}
}
