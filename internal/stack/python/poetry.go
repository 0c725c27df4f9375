package python

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/stack/version"
)

func (p *planner) readPoetry(k *pyPackage) {
	poetry := k.project.Get("tool", "poetry")
	k.name, k.version = cmp.Or(k.name, poetry.Get("name").Text()), cmp.Or(k.version, poetry.Get("version").Text())
	dependencies := poetry.Get("dependencies")
	k.wishPython(k.manifest, dependencies.Get("python").Text())
	optional := map[string][]string{}
	for _, name := range dependencies.Keys() {
		lines := tableRequirements(name, dependencies.Get(name))
		if optional[canonical(name)] = lines; dependencies.Get(name, "optional").Text() != "true" {
			k.requires = append(k.requires, lines...)
		}
	}
	for _, extra := range poetry.Get("extras").Keys() {
		for _, name := range poetry.Get("extras", extra).Texts() {
			k.addExtra(extra, p.refer(k, optional[canonical(name)]))
		}
	}
	k.addEntryPoints("console_scripts", poetry.Get("scripts"))
	for _, group := range poetry.Get("plugins").Keys() {
		k.addEntryPoints(group, poetry.Get("plugins", group))
	}
	for _, include := range poetry.Get("packages").Items() {
		k.roots = append(k.roots, cmp.Or(include.Get("from").Text(), "."))
	}
}

// poetryDevelopment returns the groups that `poetry install` takes, and the optional ones for tests.
func poetryDevelopment(k *pyPackage) []string {
	poetry := k.project.Get("tool", "poetry")
	tables := []*markup.Node{poetry.Get("dev-dependencies")}
	for _, name := range poetry.Get("group").Keys() {
		if group := poetry.Get("group", name); group.Get("optional").Text() != "true" || forDevelopment().MatchString(name) {
			tables = append(tables, group.Get("dependencies"))
		}
	}
	return allRequirements(tables...)
}

func (p *planner) addPipfile(y *pyProject) {
	file := path.Join(y.dir, "Pipfile")
	p.AddText(file)
	p.require(y, y.packages[y.dir], file, allRequirements(y.pipfile.Get("packages"), y.pipfile.Get("dev-packages"))...)
}

func allRequirements(tables ...*markup.Node) []string {
	var lines []string
	for _, table := range tables {
		for _, name := range table.Keys() {
			lines = append(lines, tableRequirements(name, table.Get(name))...)
		}
	}
	return lines
}

// tableRequirements translates one dependency of Poetry or Pipenv to PEP 508.
func tableRequirements(name string, value *markup.Node) []string {
	if name == "python" {
		return nil
	}
	var lines []string
	for _, item := range value.Items() {
		markers := []string{item.Get("markers").Text(), pythonMarker(item.Get("python").Text())}
		if platform := item.Get("platform").Text(); platform != "" {
			markers = append(markers, "sys_platform == "+strconv.Quote(platform))
		}
		for _, variable := range []string{"sys_platform", "os_name", "platform_system", "platform_machine", "python_version"} {
			if test := item.Get(variable).Text(); test != "" {
				markers = append(markers, variable+" "+test)
			}
		}
		r := requirement{name: name, extras: item.Get("extras").Texts(), url: sourceURL(item), marker: joinMarkers(markers...)}
		// PEP 440 has no alternatives: take the last, which is the newest by custom.
		alternatives := strings.Split(cmp.Or(item.Text(), item.Get("version").Text()), "|")
		var terms []string
		for _, c := range comparisons(alternatives[len(alternatives)-1]) {
			terms = append(terms, c.op+c.version)
		}
		r.versions = strings.Join(terms, ",")
		lines = append(lines, r.String())
	}
	return lines
}

type comparison struct{ op, version string }

var poetryTerm = lazy.Regexp(`(\^|~=?|[<>=!]=*)?\s*v?(\d[\w.*+!-]*)`)

// comparisons spells out a Poetry constraint that has no alternatives.
func comparisons(constraint string) []comparison {
	var all []comparison
	for _, m := range poetryTerm().FindAllStringSubmatch(constraint, -1) {
		switch op, v := m[1], m[2]; op {
		case "^", "~":
			v = strings.TrimSuffix(v, ".*")
			all = append(all, comparison{">=", v}, comparison{"<", ceiling(op, v)})
		case "", "=":
			all = append(all, comparison{"==", v})
		default:
			all = append(all, comparison{op, v})
		}
	}
	return all
}

// ceiling returns the first version past a caret or tilde constraint.
func ceiling(op, v string) string {
	parts := strings.Split(version.Numeric(v), ".")
	last := min(1, len(parts)-1)
	if op == "^" {
		if last = slices.IndexFunc(parts, func(part string) bool { return part != "0" }); last < 0 {
			last = len(parts) - 1
		}
	}
	n, _ := strconv.Atoi(parts[last])
	return strings.Join(append(parts[:last], strconv.Itoa(n+1)), ".")
}

func pythonMarker(constraint string) string {
	var alternatives []string
	for alternative := range strings.SplitSeq(constraint, "|") {
		var tests []string
		for _, c := range comparisons(alternative) {
			variable := "python_version"
			if strings.Count(c.version, ".") > 1 {
				variable = "python_full_version"
			}
			tests = append(tests, fmt.Sprintf("%s %s %q", variable, c.op, c.version))
		}
		if len(tests) > 0 {
			alternatives = append(alternatives, strings.Join(tests, " and "))
		}
	}
	return strings.Join(alternatives, " or ")
}
