package hostbase

import (
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// A helper is a package manager that is installed beside a toolchain.
type helper struct {
	name    string
	program string     // its real path
	root    string     // the folder of its package; empty for a program that stands alone
	python  *Toolchain // what runs it, if Python does
}

func (m machine) helpersOf(t Toolchain) []helper {
	names, recognize := []string{"npm", "npx", "corepack", "yarn", "pnpm"}, nodeHelper
	if t.Stack == stack.Python {
		names, recognize = []string{"uv", "poetry", "pipenv"}, pythonHelper
	} else if t.Stack == stack.Java {
		names, recognize = []string{"mvn", "gradle"}, javaHelper
	} else if t.Stack != stack.Node {
		return nil
	}
	var found []helper
	for _, name := range names {
		for _, program := range append([]string{t.in("bin", name)}, m.lookPath(name)...) {
			h := helper{name: name, program: realPath(program)}
			if isELF(h.program) && path.Base(h.program) == name || recognize(&h) {
				found = append(found, h)
				break
			}
		}
	}
	return found
}

// nodeHelper accepts a script only inside a package manager's own package.
func nodeHelper(h *helper) bool {
	h.root = path.Dir(path.Dir(h.program))
	return named("npm", "corepack", "yarn", "yarn-v*", "pnpm")(h.root) && exists(h.root+"/package.json")
}

var shebang = lazy.Regexp(`^#!\s*(/\S+)`)

// pythonHelper accepts a script that the distribution installed, or one with a
// virtual environment to itself, as pipx makes. Any other shares a folder with
// packages that are not ours to take.
func pythonHelper(h *helper) bool {
	interpreter := scan(h.program, shebang())
	python, ok := identify(stack.Python, interpreter)
	h.python, h.root = &python, path.Dir(path.Dir(interpreter))
	if h.root == "/usr" {
		h.root = "/usr/lib/python3/dist-packages"
		return ok && exists(path.Join(h.root, h.name))
	}
	own := slices.Contains([]string{path.Base(h.root), path.Base(path.Dir(h.root))}, h.name) || strings.HasSuffix(h.root, "/pypoetry/venv")
	return ok && own && exists(h.root+"/pyvenv.cfg")
}

func (h helper) add(r *rootFS) {
	command := "/usr/local/bin/" + h.name
	switch {
	case h.name == "mvn" || h.name == "gradle":
		h.addBuildTool(r, command)
	case h.python != nil:
		addPython(r, *h.python)
		if exists(h.root + "/pyvenv.cfg") {
			for _, link := range under(h.root, "bin/python*") {
				r.link(link, h.python.program)
			}
		}
		r.tree(h.root, h.root, nil)
		r.file(h.program, command)
	case h.root != "":
		home := "/usr/local/lib/node_modules/" + path.Base(h.root)
		if strings.HasPrefix(h.root, "/usr/share/nodejs/") {
			home = h.root
			r.keepTrees(nil, "/usr/share/nodejs") // its dependencies lie beside it
		}
		r.tree(h.root, home, named("docs", "man"))
		r.link(command, home+strings.TrimPrefix(h.program, h.root))
	default:
		r.file(h.program, command)
	}
}
