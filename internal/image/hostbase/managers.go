package hostbase

import (
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// A manager is a package manager that is installed beside a toolchain.
type manager struct {
	name    string
	program string     // its real path
	root    string     // the folder of its package; empty for a program that stands alone
	python  *Toolchain // what runs it, if Python does
}

func (m machine) managersOf(t Toolchain) []manager {
	names, recognize := []string{"npm", "npx", "corepack", "yarn", "pnpm"}, nodeManager
	if t.Stack == stack.Python {
		names, recognize = []string{"uv", "poetry", "pipenv"}, pythonManager
	} else if t.Stack == stack.Java {
		names, recognize = []string{"mvn", "gradle"}, javaManager
	} else if t.Stack != stack.Node {
		return nil
	}
	var found []manager
	for _, name := range names {
		for _, program := range append([]string{t.in("bin", name)}, m.lookPath(name)...) {
			pm := manager{name: name, program: realPath(program)}
			if isELF(pm.program) && path.Base(pm.program) == name || recognize(&pm) {
				found = append(found, pm)
				break
			}
		}
	}
	return found
}

// nodeManager accepts a script only inside a package manager's own package.
func nodeManager(pm *manager) bool {
	pm.root = path.Dir(path.Dir(pm.program))
	return named("npm", "corepack", "yarn", "yarn-v*", "pnpm")(pm.root) && exists(pm.root+"/package.json")
}

var shebang = lazy.Regexp(`^#!\s*(/\S+)`)

// pythonManager accepts a script that the distribution installed, or one with a
// virtual environment to itself, as pipx makes. Any other shares a folder with
// packages that are not ours to take.
func pythonManager(pm *manager) bool {
	interpreter := scan(pm.program, shebang())
	python, ok := identify(stack.Python, interpreter)
	pm.python, pm.root = &python, path.Dir(path.Dir(interpreter))
	if pm.root == "/usr" {
		pm.root = "/usr/lib/python3/dist-packages"
		return ok && exists(path.Join(pm.root, pm.name))
	}
	own := slices.Contains([]string{path.Base(pm.root), path.Base(path.Dir(pm.root))}, pm.name) ||
		strings.HasSuffix(pm.root, "/pypoetry/venv")
	return ok && own && exists(pm.root+"/pyvenv.cfg")
}

func (pm manager) add(r *rootFS) {
	command := "/usr/local/bin/" + pm.name
	switch {
	case pm.name == "mvn" || pm.name == "gradle":
		pm.addBuildTool(r, command)
	case pm.python != nil:
		addPython(r, *pm.python)
		if exists(pm.root + "/pyvenv.cfg") {
			for _, link := range under(pm.root, "bin/python*") {
				r.link(link, pm.python.program)
			}
		}
		r.tree(pm.root, pm.root, nil)
		r.file(pm.program, command)
	case pm.root != "":
		home := "/usr/local/lib/node_modules/" + path.Base(pm.root)
		if strings.HasPrefix(pm.root, "/usr/share/nodejs/") {
			home = pm.root
			r.keepTrees(nil, "/usr/share/nodejs") // its dependencies lie beside it
		}
		r.tree(pm.root, home, named("docs", "man"))
		r.link(command, home+strings.TrimPrefix(pm.program, pm.root))
	default:
		r.file(pm.program, command)
	}
}
