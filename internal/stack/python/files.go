package python

import (
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

var (
	// requirementsPath matches the places, within a project, where they are kept.
	requirementsPath = lazy.Regexp(`^(requirements/[^/]+|(tests?/)?[^/]*requirements[^/]*)\.(txt|in)$`)
	mainRequirements = lazy.Regexp(`^requirements([-_/.](base|common|main|default|core|requirements))?\.(txt|in)$`)
	fileOption       = lazy.Regexp(`^(-r|--requirement|-c|--constraint|-f|--find-links)[\s=]*["']?([^"']+)["']?$`)
	indexOption      = lazy.Regexp(`^(-i|--index-url)\b`)
	compiledMark     = lazy.Regexp(`# via\b|--hash=`)
	lineOptions      = lazy.Regexp(`\s--[a-z].*`)
)

// addRequirementsFiles picks a project's main and development requirements files.
func (p *project) addRequirementsFiles() {
	var main, development, others []string
	for _, file := range p.FilesUnder(p.dir, requirementsPath()) {
		name := stack.Relative(p.dir, file)
		switch source, compiles := strings.CutSuffix(file, ".in"); {
		case compiles && p.Has(source+".txt"):
		case mainRequirements().MatchString(name):
			main = append(main, file)
		case forOneCase().MatchString(name):
		case forDevelopment().MatchString(name):
			development = append(development, file)
		default:
			others = append(others, file)
		}
	}
	if len(main)+len(p.wanted) == 0 && len(others) > 0 && (p.root.name == "" || p.root.computesNeeds) {
		main, others = others[:1], others[1:]
	}
	p.Load(slices.Concat(main, development)...)
	for _, file := range main {
		p.addFile(&p.runtime, file)
	}
	for _, file := range development {
		p.addFile(&p.hinted, file)
	}
	p.spareFiles = others
}

func (p *project) addFile(to *needs, file string) {
	if !p.visited[visit{"file", file, ""}] && p.readRequirements(to, file, false, nil) {
		to.files = append(to.files, file)
	}
}

func isInclude(option string) bool { return option == "-r" || option == "--requirement" }

// readRequirements gives the installer a file and those that it includes, less the repository's own
// packages. trail holds the files that lead to it. It reports whether there may be anything to fetch.
func (p *project) readRequirements(to *needs, file string, constraints bool, trail []string) (fetches bool) {
	if constraints && p.IsInput(file) || !constraints && !p.firstVisit("file", file, "") {
		return true
	}
	var kept []string
	src := p.Text(file)
	isCompiled := compiledMark().MatchString(src)
	for _, line := range markup.Lines(src) {
		if isCompiled {
			p.pinned[nameIn(lineOptions().ReplaceAllString(line, ""))] = true
		}
		if m := fileOption().FindStringSubmatch(line); m != nil {
			fetches = p.followOption(to, append(trail, file), m[1], m[2]) || fetches
		} else if !constraints && (line[0] != '-' || editable().MatchString(line)) {
			if line = p.fileRequirement(to, file, line); line == "" {
				continue
			}
			fetches = true
		}
		p.ownIndex = p.ownIndex || indexOption().MatchString(line)
		kept = append(kept, line+"\n")
	}
	p.Put(file, strings.Join(kept, ""))
	p.Track(file)
	return fetches
}

// fileRequirement returns the line that the installer should see, if any.
func (p *project) fileRequirement(to *needs, file, line string) string {
	options := lineOptions().FindString(line)
	r, ok := parseRequirement(strings.TrimSuffix(line, options))
	local := r.isLocal()
	switch {
	case !ok:
		p.Fail(file, "%.60q is not a requirement", line)
	case p.takeLocal(to, file, p.dir, &r):
		return ""
	case local:
		return r.String() + options
	}
	return line
}

// followOption takes in what an option of the trail's last file names.
func (p *project) followOption(to *needs, trail []string, option, name string) (fetches bool) {
	if remoteURL().MatchString(name) {
		return isInclude(option)
	}
	file := trail[len(trail)-1]
	switch target := p.Local(file, path.Dir(file), filePrefix().ReplaceAllString(name, "")); {
	case option == "-f" || option == "--find-links":
		p.AddExact(p.FilesUnder(target, archiveName())...)
	case !p.Has(target):
		p.Fail(file, "it includes %q, which is not in the repository", name)
	case slices.Contains(trail, target):
		p.Fail(file, "it includes %q, which leads back to it", name)
	default:
		return p.readRequirements(to, target, !isInclude(option), trail) && isInclude(option)
	}
	return false
}
