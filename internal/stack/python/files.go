package python

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/stack"
)

var (
	requirementsName = lazy.Regexp(`^([\w.]+[-_.])?requirements([-_.]?[\w.-]+)?\.(txt|in)$`)
	// requirementsPath matches the places, within a project, where they are kept.
	requirementsPath = lazy.Regexp(`^(requirements/[^/]+|(tests?/)?[^/]*requirements[^/]*)\.(txt|in)$`)
	mainRequirements = lazy.Regexp(`^requirements([-_/.](base|common|main|default|core|requirements))?\.(txt|in)$`)
	// forOneCase matches a file for a part of a test matrix, or for the docs.
	forOneCase  = lazy.Regexp(`(?i)(^|[-_./])(docs?|min(imum|imal)?|lowest|old(est)?|py\d+|gpu|cuda|win(dows)?|mac(os)?)[-_./]`)
	fileOption  = lazy.Regexp(`^(-r|--requirement|-c|--constraint|-f|--find-links)[\s=]*["']?([^"']+)["']?$`)
	lineOptions = lazy.Regexp(`\s--[a-z].*`)
)

// addRequirementsFiles picks a project's main and development requirements files.
func (p *planner) addRequirementsFiles(y *pyProject) {
	var main, development, others []string
	for _, file := range p.FilesUnder(y.dir, requirementsPath()) {
		name := stack.Relative(y.dir, file)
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
	if len(main)+len(y.lines) == 0 && len(others) > 0 {
		main, others = others[:1], others[1:]
	}
	files := append(main, development...)
	p.Load(files...)
	for _, file := range files {
		if p.readRequirements(y, file, false) {
			y.files = append(y.files, file)
		}
	}
	// A file that a later one includes needs no run of its own.
	included := func(file string) bool { return y.visited[visit{"included", file, ""}] }
	y.files = slices.DeleteFunc(y.files, included)
	if others = slices.DeleteFunc(others, included); len(others) > 0 {
		p.Note("these requirements files are not installed: %s", stack.Some(others))
	}
}

// readRequirements gives the installer a file and those that it includes, less
// the repository's own packages. It reports whether there is anything for pip.
func (p *planner) readRequirements(y *pyProject, file string, constraints bool) bool {
	if !y.once("file", file, strconv.FormatBool(constraints)) {
		return y.visited[visit{"fetches", file, ""}]
	}
	if p.IsInput(file) && constraints {
		return false
	}
	y.once("reading", file, "")
	var kept []string
	fetches := false
	for _, line := range requirementLines(p.Text(file)) {
		if m := fileOption().FindStringSubmatch(line); m != nil {
			fetches = p.followOption(y, file, m[1], m[2]) || fetches
		} else if !constraints && (line[0] != '-' || editable().MatchString(line)) {
			if line = p.fileRequirement(y, file, line); line == "" {
				continue
			}
			fetches = true
		}
		kept = append(kept, line+"\n")
	}
	p.Put(file, strings.Join(kept, ""))
	y.visited[visit{"reading", file, ""}], y.visited[visit{"fetches", file, ""}] = false, fetches
	return fetches
}

// fileRequirement returns the line that pip should see, if any.
func (p *planner) fileRequirement(y *pyProject, file, line string) string {
	options := lineOptions().FindString(line)
	r, ok := parseRequirement(strings.TrimSuffix(line, options))
	local := r.isLocal()
	switch {
	case !ok:
		p.Fail(file, "%.60q is not a requirement", line)
	case p.takeLocal(y, file, y.dir, &r):
		return ""
	case local:
		return r.String() + options
	}
	return line
}

func (p *planner) followOption(y *pyProject, file, option, name string) (fetches bool) {
	if remoteURL().MatchString(name) {
		return option == "-r" || option == "--requirement"
	}
	target, ok := p.Local(file, path.Dir(file), filePrefix().ReplaceAllString(name, ""))
	switch {
	case !ok:
	case option == "-f" || option == "--find-links":
		p.AddExact(p.FilesUnder(target, archiveName())...)
	case !p.Has(target):
		p.Fail(file, "it includes %q, which is not in the repository", name)
	case y.visited[visit{"reading", target, ""}]:
		p.Fail(file, "it includes %q, which leads back to it", name)
	case option == "-c" || option == "--constraint":
		p.readRequirements(y, target, true)
	default:
		y.once("included", target, "")
		return p.readRequirements(y, target, false)
	}
	return false
}
