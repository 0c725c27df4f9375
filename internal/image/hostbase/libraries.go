package hostbase

import (
	"debug/elf"
	"io"
	"os"
	"path"
	"strings"
)

// libraries is how this machine's loader finds shared libraries. The image has
// no loader cache, so all that is found that way goes beside the C library.
type libraries struct {
	search []string
	home   string
}

func findLibraries() libraries {
	l := libraries{home: "/usr/lib"}
	for _, conf := range append(under("/etc/ld.so.conf.d", "*.conf"), "/etc/ld.so.conf") {
		for line := range strings.Lines(head(conf, 64<<10)) {
			if dir := strings.TrimSpace(line); path.IsAbs(dir) {
				l.search = append(l.search, dir)
			}
		}
	}
	l.search = append(l.search, "/lib64", "/usr/lib64", "/lib", "/usr/lib", "/usr/local/lib")
	if sh, err := elf.Open(systemProgram("sh")); err == nil {
		defer sh.Close()
		if libc := l.find("libc.so.6", sh); libc != "" {
			l.home = path.Dir(canonical(libc))
		}
	}
	return l
}

func (l libraries) find(name string, user *elf.File) string {
	for _, dir := range l.search {
		if file := path.Join(dir, name); loadable(file, user) {
			return file
		}
	}
	return ""
}

// loadable tells a library for user from one for another architecture.
func loadable(file string, user *elf.File) bool {
	lib, err := elf.Open(file)
	if err != nil {
		return false
	}
	defer lib.Close()
	return lib.Class == user.Class && lib.Machine == user.Machine
}

// addNeeded adds the loader and the libraries of f, if it is a dynamic program
// or library. It lies at src here, and at dst in the image.
func (r *rootFS) addNeeded(f *os.File, src, dst string) {
	object, err := elf.NewFile(f)
	if err != nil {
		return
	}
	for _, segment := range object.Progs {
		if segment.Type == elf.PT_INTERP {
			name, _ := io.ReadAll(io.LimitReader(segment.Open(), 4096))
			if loader := strings.TrimRight(string(name), "\x00"); path.IsAbs(loader) && isELF(loader) {
				r.keep(loader)
			}
		}
	}
	needed, _ := object.DynString(elf.DT_NEEDED)
	runPath, _ := object.DynString(elf.DT_RUNPATH)
	rPath, _ := object.DynString(elf.DT_RPATH)
	own := strings.Split(strings.Join(append(runPath, rPath...), ":"), ":")
	for _, name := range needed {
		r.addLibrary(name, object, own, path.Dir(realPath(src)), path.Dir(dst))
	}
}

func (r *rootFS) addLibrary(name string, user *elf.File, own []string, srcDir, dstDir string) {
	var places []string
	for _, dir := range own {
		places = append(places, dir+"/"+name)
	}
	if strings.Contains(name, "/") {
		places = []string{name}
	}
	for _, place := range places {
		if src := expandOrigin(place, srcDir); path.IsAbs(src) && loadable(src, user) {
			r.file(src, expandOrigin(place, dstDir))
			return
		}
	}
	if dst := path.Join(r.libs.home, path.Base(name)); !r.taken[dst] {
		r.file(r.libs.find(name, user), dst)
	}
}

func expandOrigin(place, origin string) string {
	return path.Clean(strings.NewReplacer("${ORIGIN}", origin, "$ORIGIN", origin).Replace(place))
}

// besideLibc adds the files that match patterns in the C library's folder.
func (r *rootFS) besideLibc(patterns ...string) {
	for _, pattern := range patterns {
		r.keep(under(r.libs.home, pattern)...)
		r.keep(under(strings.TrimPrefix(r.libs.home, "/usr"), pattern)...)
	}
}
