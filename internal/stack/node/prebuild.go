package node

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/script"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

var (
	buildScripts = []string{"build", "compile"}
	testSource   = lazy.Regexp(`(^(tests?|spec|__tests__)/[^/]+|[._-](test|spec)|^test)\.[cm]?[jt]sx?$`)
	importPath   = lazy.Regexp(`(?:\bfrom|\bimport|\brequire)\s*\(?\s*['"]([^'"\n]{1,200})['"]`)
)

// buildFirst returns what must come before a package's test script: its build, if
// the tests need that and neither the script nor a workflow's step sees to it.
func (p *project) buildFirst(dir, test string) string {
	own := p.scripts(dir)
	i := slices.IndexFunc(buildScripts, func(name string) bool { return own.Get(name).Text() != "" })
	if i < 0 {
		return ""
	}
	name := buildScripts[i]
	builds := slices.ContainsFunc(own.calls(test), func(c *script.Call) bool { return calledBy(c) == name })
	repeats := strings.Contains(own.Get("pre"+test).Text()+own.Get(test).Text(), own.Get(name).Text())
	if builds || repeats || own.watches(name) {
		return ""
	}
	stated, isBuild := p.WorkflowSuites(), func(step stack.Preparation) bool { return step.Build }
	job := slices.IndexFunc(stated, func(s stack.Suite) bool { return s.Stack == stack.Node && s.Target == dir })
	if job >= 0 && slices.ContainsFunc(stated[job].Prepare, isBuild) {
		return ""
	}
	if job < 0 && p.siblingsNeedBuild(dir) || p.testsImportBuild(dir) {
		return p.run(name) + " && "
	}
	return ""
}

// isUnbuilt reports whether a package's entry point is in a folder that is not there yet.
func (p *project) isUnbuilt(dir string) bool {
	manifest := p.packages[dir]
	entry := cmp.Or(manifest.Get("exports", "."), manifest.Get("exports"), manifest.Get("main"))
	for len(entry.Values()) > 0 {
		entry = entry.Values()[len(entry.Values())-1] // the default comes last
	}
	file, inside := stack.Within(dir, entry.Text())
	return inside && entry.Text() != "" && p.lacksFolder(dir, file)
}

// lacksFolder reports whether a path lies in a subfolder of dir that has no files.
func (p *project) lacksFolder(dir, file string) bool {
	top, _, nested := strings.Cut(stack.Relative(dir, file), "/")
	top = path.Join(dir, top)
	isFolder := nested || slices.Contains([]string{"dist", "lib", "build"}, path.Base(top))
	return isFolder && len(p.Under(top)) == 0 && !p.Has(top+".js") && !p.Has(top+".ts")
}

// siblingsNeedBuild reports whether dir is a workspace in which one member depends on another that is not built.
func (p *project) siblingsNeedBuild(dir string) bool {
	if dir != p.dir {
		return false
	}
	unbuilt := map[string]bool{}
	for _, member := range p.members {
		unbuilt[p.packages[member].Get("name").Text()] = p.isUnbuilt(member)
	}
	return slices.ContainsFunc(p.members, func(member string) bool {
		needed := p.packages[member].Get("dependencies").Keys()
		return !stack.IsSideFolder(member) && slices.ContainsFunc(needed, func(name string) bool { return unbuilt[name] })
	})
}

// testsImportBuild looks in the first few test files for an import of what only a build makes.
func (p *project) testsImportBuild(dir string) bool {
	return p.isUnbuilt(dir) && slices.ContainsFunc(p.sample(dir, testSource()), func(file string) bool {
		return slices.ContainsFunc(importPath().FindAllStringSubmatch(p.Text(file), -1), func(m []string) bool {
			target, inside := stack.Within(path.Dir(file), m[1])
			return inside && strings.HasPrefix(m[1], ".") && (target == dir || p.lacksFolder(dir, target))
		})
	})
}
