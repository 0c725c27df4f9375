package python

import (
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/stack/version"
)

// A pyLock is a lockfile of uv, Poetry, PDM or Pipenv, in pip's terms.
type pyLock struct {
	name string
	// pins are the lines of a constraints file.
	pins []string
	// urls holds the exact commit of each git dependency, by canonical name.
	urls map[string]string
}

// readPythonLock finds the project's manager and its lockfile.
func (p *planner) readPythonLock(y *pyProject) {
	project := y.packages[y.dir].project
	y.lock.urls = map[string]string{}
	switch {
	case p.Has(y.dir, "uv.lock"):
		y.manager, y.lock.name = "uv", "uv.lock"
	case p.Has(y.dir, "poetry.lock"), project.Get("tool", "poetry") != nil:
		y.manager, y.lock.name = "poetry", "poetry.lock"
	case project.Get("tool", "uv") != nil:
		y.manager = "uv"
		return
	case y.pipfile != nil:
		y.manager, y.lock.name = "pipenv", "Pipfile.lock"
	default:
		y.lock.name = "pdm.lock"
	}
	file := path.Join(y.dir, y.lock.name)
	if y.manager == "pipenv" {
		y.lock.readPipenv(p.Parse(file, markup.JSON))
	} else {
		y.lock.readPackages(p.Parse(file, markup.TOML).Get("package").Items())
	}
	p.AddText(file)
}

func (l *pyLock) readPipenv(lock *markup.Node) {
	for _, section := range []*markup.Node{lock.Get("default"), lock.Get("develop")} {
		for _, name := range section.Keys() {
			if entry := section.Get(name); entry.Get("git") != nil {
				l.urls[canonical(name)] = sourceURL(entry)
			} else if pin := entry.Get("version").Text(); pin != "" && (section == lock.Get("default") || lock.Get("default", name) == nil) {
				l.pins = append(l.pins, name+pin)
			}
		}
	}
}

func (l *pyLock) readPackages(packages []*markup.Node) {
	released := map[string][]*markup.Node{}
	for _, entry := range packages {
		name, source := canonical(entry.Get("name").Text()), entry.Get("source")
		switch kind := source.Get("type").Text(); {
		case kind == "git":
			l.urls[name] = gitURL(source.Get("url").Text(), source.Get("resolved_reference").Text(), source.Get("subdirectory").Text())
		case source.Get("git") != nil:
			if u, err := url.Parse(source.Get("git").Text()); err == nil {
				commit, subdirectory := u.Fragment, u.Query().Get("subdirectory")
				u.Fragment, u.RawQuery = "", ""
				l.urls[name] = gitURL(u.String(), commit, subdirectory)
			}
		case entry.Get("version") != nil && (source == nil || kind == "legacy" || source.Get("registry") != nil):
			released[name] = append(released[name], entry)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(released)) {
		l.pins = append(l.pins, pins(name, released[name])...)
	}
}

// pins constrains one package. A lockfile may hold several versions of it, for
// different Pythons: where it does not say which is for which, pip picks.
func pins(name string, entries []*markup.Node) []string {
	var versions, conditional []string
	for _, entry := range entries {
		v := entry.Get("version").Text()
		versions = stack.AppendNew(versions, v)
		if markers := entry.Get("resolution-markers").Texts(); len(markers) > 0 && !strings.Contains(strings.Join(markers, ""), "extra ") {
			conditional = append(conditional, name+"=="+v+" ; ("+strings.Join(markers, ") or (")+")")
		}
	}
	switch {
	case len(versions) == 1:
		return []string{name + "==" + versions[0]}
	case len(conditional) == len(entries):
		return conditional
	}
	public := func(v string) string { v, _, _ = strings.Cut(v, "+"); return v }
	return []string{name + ">=" + public(slices.MinFunc(versions, version.Compare)) + ",<=" + public(slices.MaxFunc(versions, version.Compare))}
}
