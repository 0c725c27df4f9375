// Package declared tells an edit that changes a repository's dependencies from one
// that changes a script, a version number or a tool's settings in the same file.
package declared

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text"
)

// A reader returns what a file says of dependencies, as facts in any order.
type reader func(r *repository, src string) []string

// readers go by patterns of a file's name. The first that matches counts.
var readers = []struct {
	names string
	read  reader
}{
	{"package.json", packageJSON},
	{"package-lock.json npm-shrinkwrap.json", packageLock},
	{"pnpm-workspace.yaml", pnpmWorkspace},
	{"pnpm-lock.yaml", matching(`(?m)^ +(?:['"]?[/@\w][^\s:]*[@/]\d\S*:|(?:version|resolution): .*|\S+: \d\S*)`)},
	{"yarn.lock", matching(`(?m)^ +(?:resolved .*|resolution: "[^"]*@(?:npm|patch|git|https?)\b.*)`)},
	{"bun.lock", matching(`(?m)^ +"[^"]+": \["[^"]*"`)},

	{"pyproject.toml", pyproject},
	{"setup.cfg", setupCfg},
	{"setup.py", setupPy},
	{"tox.ini", anywhere(markup.INI, "deps", "extras", "dependency_groups")},
	{"tox.toml hatch.toml", anywhere(markup.TOML, environmentKeys...)},
	{"noxfile.py", matching(`\.install\([^)]*\)`)},
	{"Pipfile", fields(markup.TOML, "packages", "dev-packages", "source")},
	{"Pipfile.lock", fields(markup.JSON, "default", "develop")},
	{"uv.lock poetry.lock pdm.lock", pythonLock},

	{"go.mod", goMod},
	{"go.work", goWork},
	{"Cargo.toml", cargoToml},
	{"Cargo.lock", cargoLock},

	{"pom.xml", pom},
	{"*.gradle *.gradle.kts", gradleScript},
	{"gradle.properties gradle-wrapper.properties maven-wrapper.properties", gradleProperties},
	{"*.versions.toml", fields(markup.TOML, "versions", "libraries", "plugins", "bundles")},
	{"gradle.lockfile", lines},
	{"CMakeLists.txt *.cmake", matching(`(?i)\bFetchContent_Declare\s*\([^()]*\)`)},
}

func readerOf(file string) reader {
	for _, entry := range readers {
		for pattern := range strings.FieldsSeq(entry.names) {
			if matches, _ := path.Match(pattern, path.Base(file)); matches {
				return entry.read
			}
		}
	}
	return nil
}

// IsManifest reports whether a file's name is that of a manifest or a lockfile.
func IsManifest(file string) bool { return readerOf(file) != nil }

// Changed names the files whose dependencies differ between two plans' Manifests.
// Of a file that is no manifest and no list, such as a patch, every byte counts.
func Changed(before, after []stack.File) []string {
	versions := map[string][2][]byte{}
	for side, files := range [][]stack.File{before, after} {
		for _, f := range files {
			pair := versions[f.Path]
			pair[side] = text.Decode(f.Data)
			versions[f.Path] = pair
		}
	}
	var changed []string
	var r *repository
	for file, pair := range versions {
		if bytes.Equal(pair[0], pair[1]) {
			continue
		}
		if r == nil {
			r = newRepository(slices.Concat(before, after))
		}
		read := readerOf(file)
		if slices.Contains([]string{".txt", ".in", ".pip"}, path.Ext(file)) && read == nil {
			read = requirements
		}
		if read == nil || !slices.Equal(r.facts(read, pair[0]), r.facts(read, pair[1])) {
			changed = append(changed, file)
		}
	}
	slices.Sort(changed)
	return changed
}

// A repository is what one manifest cannot tell by itself.
type repository struct {
	// own holds the repository's packages. A release changes their versions in each other's manifests.
	own map[ownPackage]bool
	// Maven's properties that give a dependency its version, and those that give a module its own.
	pinning, releasing map[string]bool
}

type ownPackage struct {
	stack stack.Name
	name  string
}

func newRepository(files []stack.File) *repository {
	r := &repository{own: map[ownPackage]bool{}, pinning: map[string]bool{}, releasing: map[string]bool{}}
	var poms []pomFile
	for _, f := range files {
		switch path.Base(f.Path) {
		case "package.json":
			r.own[ownPackage{stack.Node, parse(markup.JSON, string(text.Decode(f.Data))).Get("name").Text()}] = true
		case "pyproject.toml":
			name := parse(markup.TOML, string(text.Decode(f.Data))).Get("project", "name").Text()
			r.own[ownPackage{stack.Python, pythonName(name)}] = name != ""
		case "pom.xml":
			poms = append(poms, readPom(string(text.Decode(f.Data))))
		}
	}
	r.addPoms(poms)
	return r
}

func (r *repository) facts(read reader, data []byte) []string {
	return slices.Compact(slices.Sorted(slices.Values(read(r, string(data)))))
}
