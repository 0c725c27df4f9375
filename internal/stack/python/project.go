package python

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// A project is what one environment holds.
type project struct {
	*stack.Repo
	id      int
	dir     string
	root    *pyPackage
	pipfile *markup.Node
	manager manager // empty for plain manifests
	// members are the root and the other members of its workspace.
	members []string
	// packages are the repository's own, by folder. No installer is asked for them.
	packages map[string]*pyPackage
	// named finds a package of the repository by its canonical name.
	named map[string]string

	// runtime is what the project cannot do without, development is the chosen
	// extras and groups, and hinted is what no manager would install.
	runtime, development, hinted needs
	// extras and groups are the members' chosen ones.
	extras, groups []string
	// wanted holds the names of all that is fetched, as far as we read them.
	wanted map[string]bool
	// pinned holds those that a lockfile or a compiled requirements file pins, with all that they need.
	pinned map[string]bool
	// guessed are a conda environment's packages, which the index may not have.
	guessed []string
	// spareFiles are the requirements files that were not chosen by their names.
	spareFiles []string
	// ownIndex is set when a manifest replaces the default index.
	ownIndex bool

	tox    toxEnv
	pytest bool // a suite runs it

	// visited holds the files, extras and groups that have been added.
	visited map[visit]bool
	// referenced counts the requirements that all projects' manifests take from elsewhere.
	referenced *int
}

// needs are requirements, and files of them.
type needs struct{ lines, files []string }

type visit struct{ kind, path, name string }

// firstVisit reports whether this is the first visit to a thing.
func (p *project) firstVisit(kind, path, name string) bool {
	id := visit{kind, path, name}
	first := !p.visited[id]
	p.visited[id] = true
	return first
}

func (p *project) file(name string) string { return path.Join(p.dir, name) }

func (p *project) venv() string { return stack.InBox(p.dir, ".venv") }

func readProject(r *stack.Repo, dir string, referenced *int) *project {
	p := &project{
		Repo: r, dir: dir, referenced: referenced,
		packages: map[string]*pyPackage{}, named: map[string]string{},
		wanted: map[string]bool{}, pinned: map[string]bool{}, visited: map[visit]bool{},
	}
	p.root = p.ownPackage(dir)
	p.pipfile = p.Parse(p.file("Pipfile"), markup.TOML)
	p.manager = p.findManager()

	workspace := p.root.tool("uv", "workspace")
	members := p.Members(dir, pyproject, workspace.Get("members").Texts(), workspace.Get("exclude").Texts()...)
	p.members = append([]string{dir}, members...)
	p.Load(stack.InEach(p.members, pyproject)...)
	for _, member := range p.members {
		p.ownPackage(member)
	}
	for _, member := range p.members {
		p.addPackage(&p.runtime, member, nil)
	}
	p.addTables(p.file("Pipfile"), dir, p.pipfile.Get("packages"), p.pipfile.Get("dev-packages"))
	p.addRequirementsFiles()
	for _, member := range p.members {
		p.addDevelopment(p.packages[member])
	}
	return p
}

// isPython tells a project from a folder that only has settings for a tool written in Python.
func (p *project) isPython() bool {
	isDeclared := p.root.name != "" || len(p.members) > 1 || p.pipfile != nil || p.fetches()
	return isDeclared || len(p.FilesUnder(p.dir, pythonSource())) > 0
}

func (p *project) fetches() bool {
	return len(p.wanted)+len(p.runtime.files)+len(p.hinted.files) > 0
}

// addPackage adds what a package of the repository needs, with those extras.
func (p *project) addPackage(to *needs, dir string, extras []string) {
	k := p.ownPackage(dir)
	if p.firstVisit("package", dir, "") {
		p.require(to, k, k.requires...)
		p.addPoetry(to, k)
	}
	if to == &p.hinted && slices.Contains(p.members, dir) {
		to = &p.development // the manager can be asked for these
	}
	for _, extra := range extras {
		lines, exists := k.extras[canonical(extra)]
		if extra = canonical(extra); exists && p.firstVisit("extra", dir, extra) {
			if slices.Contains(p.members, dir) {
				p.extras = append(p.extras, extra)
			}
			p.require(to, k, lines...)
		}
	}
}

// These match the names of extras, groups and requirements files.
var (
	forTests       = wordIn(`(unit|py)?test(s|ing)?`)
	forDevelopment = wordIn(`dev(el(op(ment)?)?)?|(unit|py)?test(s|ing)?|ci|cov(erage)?|lint(ing)?|typing|local`)
	// forOneCase matches a part of a test matrix, or the docs.
	forOneCase = wordIn(`docs?|min(imum|imal)?|lowest|old(est)?|py\d+|gpu|cuda|win(dows)?|mac(os)?`)
)

func wordIn(words string) func() *regexp.Regexp {
	return lazy.Regexp(`(?i)(^|[-_./])(` + words + `)($|[-_./])`)
}

func isForDevelopment(name string) bool {
	return forDevelopment().MatchString(name) && !forOneCase().MatchString(name)
}

// addDevelopment adds the extras and the groups that tests may need, and those
// that the manager installs by default.
func (p *project) addDevelopment(k *pyPackage) {
	extras := slices.DeleteFunc(k.extraNames(), func(extra string) bool { return !isForDevelopment(extra) })
	p.addPackage(&p.development, k.dir, extras)
	defaults := k.tool("uv", "default-groups").Texts()
	for _, group := range slices.Sorted(maps.Keys(k.groups)) {
		if isForDevelopment(group) || slices.Contains(defaults, group) || slices.Contains(defaults, "all") {
			p.addGroups(k, group)
		}
	}
	hatch := p.Parse(path.Join(k.dir, "hatch.toml"), markup.TOML)
	for _, env := range []string{"default", "test", "hatch-test"} {
		settings := cmp.Or(k.tool("hatch", "envs", env), hatch.Get("envs", env))
		p.hint(k, settings.Select("dependencies", "extra-dependencies").Texts()...)
		p.addPackage(&p.development, k.dir, settings.Get("features").Texts())
		p.addGroups(k, settings.Get("dependency-groups").Texts()...)
	}
	p.hint(k, k.testsRequire...)
}

// addGroups chooses those of the groups that the package has.
func (p *project) addGroups(k *pyPackage, names ...string) {
	for _, name := range names {
		if _, exists := k.groups[canonical(name)]; exists {
			p.groups = append(p.groups, canonical(name))
			p.includeGroup(k, canonical(name))
		}
	}
}

func (p *project) includeGroup(k *pyPackage, name string) {
	if !p.firstVisit("group", k.dir, name) {
		return
	}
	for _, item := range k.groups[name] {
		if included := item.Get("include-group"); included != nil {
			p.includeGroup(k, canonical(included.Text()))
		}
		p.require(&p.development, k, markup.Lines(item.Text())...)
	}
}
