package python

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack/markup"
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
	comment          = lazy.Regexp(`(^|\s)#.*`)
)

func canonical(name string) string {
	return nameSeparators().ReplaceAllString(strings.ToLower(strings.TrimSpace(name)), "-")
}

func parseRequirement(line string) (requirement, bool) {
	line, marker, _ := strings.Cut(editable().ReplaceAllString(line, ""), ";")
	line = strings.Trim(strings.TrimSpace(line), `"'`)
	r := requirement{marker: strings.TrimSpace(marker)}
	var extras string
	if m := namedRequirement().FindStringSubmatch(line); m != nil && !archiveName().MatchString(m[1]) {
		r.name, extras, r.url, r.versions = m[1], m[2], m[3], m[4]
	} else if m := bareRequirement().FindStringSubmatch(line); m != nil && (strings.ContainsAny(line, `/\`) || archiveName().MatchString(m[1]) || strings.HasPrefix(filePrefix().ReplaceAllString(line, ""), ".")) {
		r.url, r.name, extras = m[1], m[2], m[3]
	} else {
		return r, false
	}
	if prefix := filePrefix().FindString(r.url); prefix != "" {
		r.url = cmp.Or(r.url[len(prefix):], ".")
	}
	r.extras = strings.Fields(strings.ReplaceAll(extras, ",", " "))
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
	return withMarkers(text, r.marker)
}

// withMarkers adds to a requirement those of the conditions that are not empty.
func withMarkers(line string, markers ...string) string {
	line, own, _ := strings.Cut(line, ";")
	if all := joinMarkers(append(markers, own)...); all != "" {
		return strings.TrimSpace(line) + " ; " + all
	}
	return line
}

func joinMarkers(markers ...string) string {
	markers = slices.DeleteFunc(slices.Clone(markers), func(m string) bool { return strings.TrimSpace(m) == "" })
	if len(markers) < 2 {
		return strings.TrimSpace(strings.Join(markers, ""))
	}
	return "(" + strings.Join(markers, ") and (") + ")"
}

// require adds requirements that a file declares for the package k.
func (p *planner) require(y *pyProject, k *pyPackage, file string, lines ...string) {
	for _, line := range lines {
		r, ok := parseRequirement(strings.Join(requirementLines(line), " "))
		if !ok {
			p.Fail(file, "%.60q is not a requirement", line)
			continue
		}
		name, base := canonical(r.name), k.dir
		for _, owner := range []*pyPackage{y.packages[y.dir], k} {
			for _, source := range owner.project.Get("tool", "uv", "sources", r.name).Items() {
				if url := sourceURL(source); url != "" {
					r.url, base = url, owner.dir
				}
			}
		}
		if !r.isLocal() {
			r.url = cmp.Or(y.lock.urls[name], r.url)
		}
		if !p.takeLocal(y, file, base, &r) && y.once("line", "", r.String()) {
			y.lines = append(y.lines, r.String())
		}
	}
}

// takeLocal reports whether r is a package of the repository, which is imported
// from its source, and then adds what it needs. An archive in the repository
// becomes an input, and r gets its path in the installer.
func (p *planner) takeLocal(y *pyProject, file, base string, r *requirement) bool {
	dir, own := y.named[canonical(r.name)]
	if r.isLocal() {
		if dir, own = p.Local(file, base, r.url); own && p.Has(dir) {
			p.AddExact(dir)
			r.url, own = "file://"+strings.ReplaceAll(path.Join(sandbox.RepoDir, dir), " ", "%20"), false
		} else if own && len(p.Under(dir)) == 0 {
			p.Fail(file, "%q is not in the repository", r.url)
		}
	}
	if own {
		p.addPackage(y, dir, r.extras)
	} else {
		y.wanted[canonical(r.name)] = true
	}
	return own
}

// sourceURL returns the address or path in a source table of uv, Poetry or Pipenv.
func sourceURL(source *markup.Node) string {
	text := func(key string) string { return source.Get(key).Text() }
	git := strings.TrimPrefix(text("git"), "git+")
	if git == "" {
		return cmp.Or(text("url"), text("file"), text("path"))
	}
	return gitURL(git, cmp.Or(text("rev"), text("ref"), text("tag"), text("branch")), text("subdirectory"))
}

func gitURL(repository, revision, subdirectory string) string {
	if !strings.Contains(repository, "://") {
		repository = "ssh://" + strings.Replace(repository, ":", "/", 1)
	}
	url := "git+" + repository
	if revision != "" {
		url += "@" + revision
	}
	if subdirectory != "" {
		url += "#subdirectory=" + subdirectory
	}
	return url
}

// requirementLines returns a requirements file's lines, joined where they are
// continued and without comments.
func requirementLines(text string) []string {
	var lines []string
	for line := range strings.Lines(strings.ReplaceAll(comment().ReplaceAllStringFunc(text, keepNewline), "\\\n", " ")) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func keepNewline(match string) string { return match[:strings.IndexByte(match, '#')] }
