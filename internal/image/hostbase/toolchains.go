package hostbase

import (
	"cmp"
	"io/fs"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

func addNode(r *rootFS, t Toolchain) {
	r.file(t.program, t.home+"/bin/node")
	r.link(t.home+"/bin/nodejs", "node")
	if t.Prefix == "/usr" && !exists("/usr/lib/node_modules/npm") {
		r.keepTrees(nil, "/usr/share/nodejs") // Debian keeps parts of node itself here
	}
	// Most of the headers are OpenSSL's settings for each system that it runs on.
	ours := cmp.Or(map[string]string{"amd64": "linux-x86_64", "arm64": "linux-aarch64"}[runtime.GOARCH], "linux*")
	r.tree(t.in("include/node"), t.home+"/include/node", func(rel string) bool {
		return path.Dir(rel) == "openssl/archs" && !named(ours)(rel)
	})
	addCondaNodeHeaders(r, t)
	addCondaData(r, t)
}

func addRust(r *rootFS, t Toolchain) {
	for _, name := range strings.Fields("rustc rustdoc cargo rustfmt cargo-fmt cargo-clippy clippy-driver") {
		r.file(t.in("bin", name), path.Join(t.home, "bin", name))
	}
	unused := named("*_rt.*.a", "wasm-component-ld", "llvm-*", "llc", "opt")
	r.tree(t.in("lib/rustlib"), t.home+"/lib/rustlib", func(rel string) bool {
		isSource := strings.HasPrefix(rel+"/", "src/")
		return !isSource && (!strings.Contains(rel, "-linux-") || unused(rel))
	})
}

func addGo(r *rootFS, t Toolchain) {
	for _, name := range []string{"VERSION", "bin/go", "bin/gofmt"} {
		r.file(t.in(name), path.Join(t.home, name))
	}
	for _, dir := range []string{"lib", "pkg/tool", "pkg/include", "src"} {
		r.tree(t.in(dir), path.Join(t.home, dir), named("testdata", "*_test.go"))
	}
	// go.env holds defaults that go cannot do without, and perhaps a mirror's password.
	settings := slices.DeleteFunc(strings.SplitAfter(head(t.in("go.env"), 64<<10), "\n"), func(line string) bool {
		name, _, _ := strings.Cut(line, "=")
		return name != "GOPROXY" && name != "GOSUMDB" || strings.ContainsAny(line, "@?")
	})
	r.text(t.home+"/go.env", 0o644, strings.Join(settings, ""))
}

// addJava takes a JDK. A distribution keeps its stock settings in /etc, behind
// links, and it cannot start without them.
func addJava(r *rootFS, t Toolchain) {
	mayHoldLogins := named("jmxremote.password", "net.properties")
	r.tree(t.Prefix, t.home, func(rel string) bool {
		return mayHoldLogins(rel) || named("man", "demo", "docs", "legal", "src.zip")(rel)
	})
	// What cannot be read is passed over.
	_ = filepath.WalkDir(t.Prefix, func(file string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type()&fs.ModeSymlink != 0 && !mayHoldLogins(file) {
			if target := realPath(file); strings.HasPrefix(target, "/etc/java") || path.Base(target) == "cacerts" {
				r.file(target, t.home+strings.TrimPrefix(file, t.Prefix))
			}
		}
		return nil
	})
}

// addPython takes the interpreter and its standard library, and none of the
// packages that were installed into it.
func addPython(r *rootFS, t Toolchain) {
	name := path.Base(t.program)
	r.keep(t.program)
	r.link(t.in("bin/python3"), name)
	r.link(t.in("bin/python"), name)
	for _, config := range []string{name + "-config", "python3-config"} {
		r.file(t.in("bin", name+"-config"), t.in("bin", config))
	}
	r.keepTrees(unusedByPython, t.in("lib", name), t.in("lib64", name), t.in("include", name), t.in("include", name+"m"))
	r.keepTrees(named("demos"), slices.Concat(under(t.in("lib"), "tcl[89]*"), under(t.in("lib"), "tk[89]*"),
		under("/usr/share/tcltk", "t*[89].*"))...)
	addCondaData(r, t)
	r.keep(under(t.in("lib"), "lib"+name+"*.so*")...)
	if t.Prefix == "/usr" {
		r.besideLibc("lib" + name + ".so*")
		r.keep(under("/usr/share/python-wheels", "*.whl")...)
		r.keep(under("/usr/include", "*/"+name+"/pyconfig.h")...)
	}
}

// unusedByPython leaves out Python's own tests, but not their support modules,
// which other projects' tests import.
func unusedByPython(rel string) bool {
	if inTests, ok := strings.CutPrefix(rel, "test/"); ok && !strings.HasPrefix(inTests+"/", "support/") {
		return !strings.HasSuffix(inTests, ".py") || strings.HasPrefix(inTests, "test_")
	}
	return rel != "test" && named("site-packages", "dist-packages", "test", "idlelib", "turtledemo", "*.opt-[12].pyc",
		"libpython*.a")(rel)
}

func addPythonWithPip(r *rootFS, t Toolchain) {
	addPython(r, t)
	wanted := named("pip", "pip-*", "setuptools", "setuptools-*", "wheel", "wheel-*", "pkg_resources", "_distutils_hack",
		"distutils-precedence.pth")
	for _, dir := range []string{t.in("lib", path.Base(t.program), "site-packages"), t.in("lib/python3/dist-packages")} {
		r.tree(dir, dir, func(rel string) bool { return !strings.Contains(rel, "/") && !wanted(rel) })
	}
	for _, name := range []string{"pip", "pip3", "pip" + strings.TrimPrefix(path.Base(t.program), "python")} {
		r.text(t.in("bin", name), 0o755, "#!/bin/sh\nexec \"${0%/*}/python3\" -m pip \"$@\"\n")
	}
}
