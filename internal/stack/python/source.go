package python

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/shell"
	"github.com/sandbox/sandbox/internal/stack"
)

// Link writes here what an editable install would leave, so that no build
// backend has to be fetched or run.
const (
	metadataDir  = sandbox.HomeDir + "/.local/share/sandbox/python"
	launchersDir = sandbox.HomeDir + "/.local/bin"
)

var (
	validName     = lazy.Regexp(`^[A-Za-z0-9][\w.-]*$`)
	validVersion  = lazy.Regexp(`^\d[\w.+!-]*$`)
	versionLine   = lazy.Regexp(`(?m)^(?:__version__|VERSION)\b[^=\n]*=\s*["'](\d[\w.+!-]*)["']`)
	consoleScript = lazy.Regexp(`^(\w[\w.+-]*)\s*=\s*([\w.]+)\s*:\s*([\w.]+)`)
)

// exposePackages makes the repository's packages importable from their source,
// and returns the import path.
func (p *planner) exposePackages(packages map[string]*pyPackage) []string {
	var roots, calls []string
	for _, dir := range stack.OutermostFirst(slices.Collect(maps.Keys(packages))) {
		k := packages[dir]
		folders := p.importRoots(k)
		for _, root := range folders {
			if !strings.ContainsAny(root, ":\n") {
				roots = stack.AppendNew(roots, path.Join(sandbox.RepoDir, root))
			}
		}
		if k.extensions {
			p.Plan.Scripts = append(p.Plan.Scripts, stack.Step{Name: "setup.py build_ext", Dir: dir, Script: "python3 setup.py build_ext --inplace --build-temp /tmp/build --build-lib /tmp/build"})
		}
		if validName().MatchString(k.name) {
			calls = append(calls, p.describePackage(k, folders)...)
		}
	}
	if len(calls) > 0 {
		roots = append(roots, metadataDir)
		p.AddPath(launchersDir)
		p.Plan.Link = append(p.Plan.Link, stack.Step{Name: "register Python packages", Dir: ".", Script: linkScript + strings.Join(calls, "\n")})
	}
	p.Setenv("PYTHONPATH="+strings.Join(roots, ":"), "PYTHONDONTWRITEBYTECODE=1")
	return roots
}

func (p *planner) importRoots(k *pyPackage) []string {
	var roots []string
	for _, name := range k.roots {
		if root, inside := stack.Within(k.dir, name); inside {
			roots = append(roots, root)
		}
	}
	src := path.Join(k.dir, "src")
	switch {
	case len(roots) > 0:
		return roots
	case len(p.FilesUnder(src, pythonSource())) > 0 && !p.Has(src, "__init__.py"):
		return []string{src, k.dir}
	}
	return []string{k.dir}
}

// describePackage returns the commands that write a package's metadata and console scripts.
func (p *planner) describePackage(k *pyPackage, roots []string) []string {
	module := strings.ReplaceAll(canonical(k.name), "-", "_")
	version := p.packageVersion(k, module, roots)
	info := metadataDir + "/" + module + "-" + version + ".dist-info"
	write := func(file, content string) string {
		return shell.Join("printf", "%s", content) + " >" + shell.Quote(file)
	}
	metadata := fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", k.name, version)
	for _, line := range k.requires {
		if r, ok := parseRequirement(line); ok && r.name != "" && !r.isLocal() {
			metadata += "Requires-Dist: " + r.String() + "\n"
		}
	}
	var entryPoints strings.Builder
	for _, group := range slices.Sorted(maps.Keys(k.entryPoints)) {
		fmt.Fprintf(&entryPoints, "[%s]\n%s\n", group, strings.Join(k.entryPoints[group], "\n"))
	}
	calls := []string{shell.Join("mkdir", "-p", info, launchersDir), write(info+"/METADATA", metadata), write(info+"/entry_points.txt", entryPoints.String())}
	if file := p.generatedVersionFile(k); file != "" {
		content := fmt.Sprintf("__version__ = version = %q\n__version_tuple__ = version_tuple = (0, 0, 0)\n", version)
		calls = append(calls, shell.Join("supply", file, content))
	}
	for _, line := range slices.Concat(k.entryPoints["console_scripts"], k.entryPoints["gui_scripts"]) {
		if m := consoleScript().FindStringSubmatch(line); m != nil {
			object, _, _ := strings.Cut(m[3], ".")
			launcher := fmt.Sprintf("#!/usr/bin/env python3\nimport sys\nfrom %s import %s\nif __name__ == '__main__':\n    sys.exit(%s())\n", m[2], object, m[3])
			calls = append(calls, write(launchersDir+"/"+m[1], launcher), shell.Join("chmod", "+x", launchersDir+"/"+m[1]))
		}
	}
	return calls
}

// generatedVersionFile returns the module that a build would write from git's tags.
func (p *planner) generatedVersionFile(k *pyPackage) string {
	tool := k.project.Get("tool")
	file, inside := stack.Within(k.dir, cmp.Or(tool.Get("setuptools_scm", "version_file").Text(), tool.Get("setuptools_scm", "write_to").Text(),
		tool.Get("hatch", "build", "hooks", "vcs", "version-file").Text()))
	if !inside || path.Ext(file) != ".py" || p.Has(file) || len(p.Under(path.Dir(file))) == 0 {
		return ""
	}
	return file
}

// packageVersion looks where a dynamic version is usually kept.
func (p *planner) packageVersion(k *pyPackage, module string, roots []string) string {
	if validVersion().MatchString(k.version) {
		return k.version
	}
	tool := k.project.Get("tool")
	named, _ := stack.Within(k.dir, cmp.Or(tool.Get("hatch", "version", "path").Text(), tool.Get("pdm", "version", "path").Text()))
	files := []string{named}
	for _, root := range roots {
		files = append(files, stack.InEach([]string{path.Join(root, module)}, "__init__.py", "__about__.py", "__version__.py", "_version.py", "version.py")...)
		files = append(files, path.Join(root, module+".py"))
	}
	files = slices.DeleteFunc(files, func(file string) bool {
		e, _ := p.Entry(file)
		return e.Link || e.Size > stack.MaxManifestBytes
	})
	p.Load(files...)
	for _, file := range files {
		if m := versionLine().FindStringSubmatch(p.Text(file)); m != nil {
			return m[1]
		}
	}
	return "0.0.0"
}
