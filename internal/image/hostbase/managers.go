package hostbase

import (
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// managers are the package managers that may be installed beside a toolchain.
var managers = map[stack.Name][]string{
	stack.Node:   {"npm", "npx", "corepack", "yarn", "pnpm"},
	stack.Python: {"uv", "poetry", "pipenv"},
	stack.Java:   {"mvn", "gradle"},
}

func (b *Base) includeManagers(m machine, t Toolchain) {
	for _, name := range managers[t.Stack] {
		for _, program := range append([]string{t.in("bin", name)}, m.lookPath(name)...) {
			program = realPath(program)
			if add := manager(t.Stack, name, program); add != nil {
				b.include(add, program, path.Join(program, "../../package.json"))
				break
			}
		}
	}
}

// manager returns what adds a real program, or nil if that neither stands alone nor
// is inside a package manager's own package.
func manager(kind stack.Name, name, program string) func(*rootFS) {
	root, command := path.Dir(path.Dir(program)), "/usr/local/bin/"+name
	switch {
	case isELF(program) && path.Base(program) == name:
		return func(r *rootFS) { r.file(program, command) }
	case kind == stack.Python:
		return pythonManager(name, program, command)
	case kind == stack.Java && len(under(root, "lib/maven-core*.jar"))+len(under(root, "lib/gradle-launcher*.jar")) > 0:
		return func(r *rootFS) { r.link(command, addBuildTool(r, name, root)+"/bin/"+name) }
	case kind == stack.Node && named("npm", "corepack", "yarn", "yarn-v*", "pnpm")(root) && exists(root+"/package.json"):
		return func(r *rootFS) { r.link(command, addNodePackage(r, root)+strings.TrimPrefix(program, root)) }
	}
	return nil
}

func addNodePackage(r *rootFS, root string) (home string) {
	home = "/usr/local/lib/node_modules/" + path.Base(root)
	if strings.HasPrefix(root, "/usr/share/nodejs/") {
		home = root
		r.keepTrees(nil, "/usr/share/nodejs") // its dependencies lie beside it
	}
	r.tree(root, home, named("docs", "man"))
	return home
}

// addBuildTool takes Maven or Gradle, without the settings that its owner edits.
func addBuildTool(r *rootFS, name, root string) (home string) {
	home = map[string]string{"mvn": "/usr/share/maven", "gradle": "/opt/gradle"}[name]
	r.tree(root, home, named("conf", "init.d", "man", "docs", "src", "gradle.properties"))
	for _, file := range []string{"bin/m2.conf", "conf/logging/simplelogger.properties"} {
		r.file(path.Join(root, file), path.Join(home, file))
	}
	return home
}

var shebang = lazy.Regexp(`^#!\s*(/\S+)`)

// pythonManager accepts a script that the distribution installed, or one with a
// virtual environment to itself, as pipx makes. Any other shares a folder with
// packages that are not ours to take.
func pythonManager(name, program, command string) func(*rootFS) {
	interpreter := scan(program, shebang())
	python, ok := identify(stack.Python, interpreter)
	root := path.Dir(path.Dir(interpreter))
	own := slices.Contains([]string{path.Base(root), path.Base(path.Dir(root))}, name) ||
		strings.HasSuffix(root, "/pypoetry/venv")
	mark := "pyvenv.cfg"
	if root == "/usr" {
		root, own, mark = "/usr/lib/python3/dist-packages", true, name
	}
	if !ok || !own || !exists(path.Join(root, mark)) {
		return nil
	}
	return func(r *rootFS) {
		addPython(r, python)
		for _, link := range under(root, "bin/python*") {
			r.link(link, python.program)
		}
		r.keepTrees(nil, root)
		r.file(program, command)
	}
}
