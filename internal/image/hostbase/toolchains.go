package hostbase

import (
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
)

// home is the toolchain's prefix in the image: where the official image has it,
// unless the toolchain has its prefix compiled in.
func (t Toolchain) home() string {
	switch {
	case t.Stack == stack.Python || t.Prefix == "/usr":
		return t.Prefix
	case t.Stack == stack.Node:
		return "/usr/local"
	}
	return "/usr/local/" + string(t.Stack)
}

func (t Toolchain) add(r *rootFS) {
	switch t.Stack {
	case stack.Go:
		addGo(r, t)
	case stack.Node:
		r.file(t.program, t.home()+"/bin/node")
		if t.Prefix == "/usr" && !exists("/usr/lib/node_modules/npm") {
			r.tree("/usr/share/nodejs", "/usr/share/nodejs", nil) // Debian keeps parts of node itself here
		}
	case stack.Python:
		addPython(r, t)
		addPip(r, t)
	case stack.Rust:
		for _, name := range strings.Fields("rustc rustdoc cargo rustfmt cargo-fmt cargo-clippy clippy-driver") {
			r.file(t.in("bin", name), path.Join(t.home(), "bin", name))
		}
		otherTarget := func(rel string) bool { return !strings.Contains(rel, "-linux-") }
		unused := named("*_rt.*.a", "wasm-component-ld", "llvm-*", "llc", "opt")
		r.tree(t.in("lib/rustlib"), t.home()+"/lib/rustlib", func(rel string) bool { return otherTarget(rel) || unused(rel) })
	}
}

func addGo(r *rootFS, t Toolchain) {
	for _, name := range []string{"VERSION", "bin/go", "bin/gofmt"} {
		r.file(t.in(name), path.Join(t.home(), name))
	}
	for _, dir := range []string{"lib", "pkg", "src"} {
		r.tree(t.in(dir), path.Join(t.home(), dir), named("testdata", "*_test.go", "mod", "sumdb"))
	}
	// go.env holds defaults that go cannot do without, and perhaps a mirror's password.
	settings := slices.DeleteFunc(strings.SplitAfter(head(t.in("go.env"), 64<<10), "\n"), func(line string) bool {
		name, _, _ := strings.Cut(line, "=")
		return name != "GOPROXY" && name != "GOSUMDB" || strings.ContainsAny(line, "@?")
	})
	r.text(t.home()+"/go.env", 0o644, strings.Join(settings, ""))
}

// addPython takes the interpreter and its standard library, and none of the
// packages that were installed into it.
func addPython(r *rootFS, t Toolchain) {
	name := path.Base(t.program)
	r.keep(t.program)
	r.link(t.in("bin/python3"), name)
	r.link(t.in("bin/python"), name)
	unused := named("site-packages", "dist-packages", "test", "idlelib", "turtledemo", "tkinter", "_tkinter.*", "*.opt-[12].pyc", "libpython*.a")
	for _, dir := range []string{t.in("lib", name), t.in("lib64", name), t.in("include", name), t.in("include", name+"m")} {
		r.tree(dir, dir, unused)
	}
	r.keep(under(t.in("lib"), "lib"+name+"*.so*")...)
	if t.Prefix == "/usr" {
		r.keep(under("/usr/share/python-wheels", "*.whl")...)
		r.keep(under("/usr/include", "*/"+name+"/pyconfig.h")...)
	}
}

func addPip(r *rootFS, t Toolchain) {
	wanted := named("pip", "pip-*", "setuptools", "setuptools-*", "wheel", "wheel-*", "pkg_resources", "_distutils_hack", "distutils-precedence.pth")
	for _, dir := range []string{t.in("lib", path.Base(t.program), "site-packages"), t.in("lib/python3/dist-packages")} {
		r.tree(dir, dir, func(rel string) bool { return !strings.Contains(rel, "/") && !wanted(rel) })
	}
	for _, name := range []string{"pip", "pip3"} {
		r.text(t.in("bin", name), 0o755, "#!/bin/sh\nexec \"${0%/*}/python3\" -m pip \"$@\"\n")
	}
}
