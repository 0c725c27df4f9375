package python

import (
	"cmp"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// A requirement is one dependency in the form of PEP 508, or a bare path or URL.
type requirement struct {
	name     string
	extras   []string
	versions string
	// url is an address, or a path relative to the project.
	url    string
	marker string
}

var (
	namedRequirement = lazy.Regexp(`^([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?\s*(?:@\s*(\S.*)|(\(?\s*[<>=!~].*))?$`)
	bareRequirement  = lazy.Regexp(`^(.*?)(?:[#&]egg=([\w.-]+))?(?:\[([^\]]*)\])?$`)
	archiveName      = lazy.Regexp(`\.(whl|zip|tar\.gz|tgz|tar\.bz2)$`)
	remoteURL        = lazy.Regexp(`^([a-z][a-z+]+://|\$\{)`)
	filePrefix       = lazy.Regexp(`^(file:/*\$\{PROJECT_ROOT\}/?|\{root:uri\}/?|file:(//)?)`)
	editable         = lazy.Regexp(`^(-e|--editable)[\s=]*`)
	nameSeparators   = lazy.Regexp(`[-_.]+`)
)

func canonical(name string) string {
	return nameSeparators().ReplaceAllString(strings.ToLower(strings.TrimSpace(name)), "-")
}

// splitNames reads lists of extras or groups.
func splitNames(lists ...string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(lists, " "), ",", " "))
}

// nameIn returns the canonical name of the package that a line asks for, if it has one.
func nameIn(line string) string {
	r, _ := parseRequirement(line)
	return canonical(r.name)
}

func parseRequirement(line string) (requirement, bool) {
	line, marker, _ := strings.Cut(editable().ReplaceAllString(line, ""), ";")
	line = strings.Trim(strings.TrimSpace(line), `"'`)
	r := requirement{marker: strings.TrimSpace(marker)}
	isPath := strings.ContainsAny(line, `/\`) || strings.HasPrefix(filePrefix().ReplaceAllString(line, ""), ".")
	var extras string
	if m := namedRequirement().FindStringSubmatch(line); m != nil && !archiveName().MatchString(m[1]) {
		r.name, extras, r.url, r.versions = m[1], m[2], m[3], m[4]
	} else if m := bareRequirement().FindStringSubmatch(line); m != nil && (isPath || archiveName().MatchString(m[1])) {
		r.url, r.name, extras = m[1], m[2], m[3]
	} else {
		return r, false
	}
	if prefix := filePrefix().FindString(r.url); prefix != "" {
		r.url = cmp.Or(r.url[len(prefix):], ".")
	}
	r.extras = splitNames(extras)
	return r, true
}

func (r requirement) isLocal() bool { return r.url != "" && !remoteURL().MatchString(r.url) }

func (r requirement) String() string {
	text := r.name
	if len(r.extras) > 0 {
		text += "[" + strings.Join(r.extras, ",") + "]"
	}
	switch {
	case r.url == "":
		text += r.versions
	case r.name == "":
		text = r.url + text
	default:
		text += " @ " + r.url
	}
	return withMarker(text, r.marker)
}

// withMarker adds a condition, unless it is empty, to a requirement.
func withMarker(line, marker string) string {
	if strings.TrimSpace(marker) == "" {
		return line
	}
	line, own, has := strings.Cut(line, ";")
	if has {
		marker = "(" + marker + ") and (" + strings.TrimSpace(own) + ")"
	}
	return strings.TrimSpace(line) + " ; " + marker
}

// require adds requirements of the package k.
func (p *project) require(to *needs, k *pyPackage, lines ...string) {
	const limit = 100_000
	for _, line := range lines {
		r, ok := parseRequirement(line)
		if !ok {
			p.Fail(k.manifest, "%.60q is not a requirement", line)
		} else if len(p.visited) > limit {
			p.Fail(k.manifest, "more than the limit of %d requirements", limit)
		}
		if p.Err() != nil {
			return
		}
		base := k.dir
		for _, owner := range []*pyPackage{p.root, k} {
			if folder := owner.sourcePath(r.name); folder != "" {
				r.url, base = folder, owner.dir
			}
		}
		if !p.takeLocal(to, k.manifest, base, &r) && p.firstVisit("line", "", r.String()) {
			to.lines = append(to.lines, r.String())
		}
	}
}

// hint adds those of the lines that make sense. They come from the settings of
// other tools, in their own dialects, and must not fail the plan.
func (p *project) hint(k *pyPackage, lines ...string) {
	for _, line := range markup.Lines(lines...) {
		if m := fileOption().FindStringSubmatch(line); m != nil {
			if file, inside := stack.Within(k.dir, m[2]); inside && p.Has(file) && isInclude(m[1]) {
				p.addFile(&p.hinted, file)
			}
		} else if r, ok := parseRequirement(line); ok && p.isUsableHint(k.dir, r) {
			p.require(&p.hinted, k, line)
		}
	}
}

// isUsableHint reports whether r has no variable, and names a package if it names a path.
func (p *project) isUsableHint(base string, r requirement) bool {
	dir, inside := stack.Within(base, r.url)
	isPackage := inside && (p.Has(dir, pyproject) || p.Has(dir, "setup.py"))
	return !strings.ContainsAny(r.url+r.versions, "{$") && (!r.isLocal() || isPackage)
}

// takeLocal reports whether r is a package of the repository, which is built in
// the box, and then adds what it needs. An archive in the repository becomes an
// input, and r gets its path in the installer.
func (p *project) takeLocal(to *needs, file, base string, r *requirement) bool {
	dir, own := p.named[canonical(r.name)]
	if r.isLocal() {
		if dir, own = p.Local(file, base, r.url), true; p.Has(dir) {
			p.AddExact(dir)
			r.url, own = "file://"+strings.ReplaceAll(stack.InBox(dir), " ", "%20"), false
		} else if len(p.Under(dir)) == 0 {
			p.Fail(file, "%q is not in the repository", r.url)
		}
	}
	if own {
		p.addPackage(to, dir, r.extras)
	} else {
		p.wanted[canonical(r.name)] = true
	}
	return own
}
