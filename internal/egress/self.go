package egress

import (
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
)

// selfPath stays our executable even if its file is replaced while we run.
const selfPath = "/proc/self/exe"

// ownProgram is our own Linux executable. `go install` usually links it against
// the C library, which a box may lack, so its loader and libraries go with it.
func ownProgram() (program, error) {
	loader, err := interpreter(selfPath)
	if err != nil {
		return program{}, fmt.Errorf("cannot read our own executable: %w", err)
	}
	p := program{argv: []string{binDir + "/" + programName, entry}, files: map[string]string{programName: selfPath}}
	if loader == "" {
		return p, nil
	}
	p.argv = append([]string{binDir + "/" + path.Base(loader), "--library-path", binDir}, p.argv...)
	p.files[path.Base(loader)] = loader
	return p, addLoadedLibraries(p.files)
}

// interpreter returns the loader that an executable names, if it is dynamic.
func interpreter(executable string) (string, error) {
	file, err := elf.Open(executable)
	if err != nil {
		return "", err
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name, err := io.ReadAll(segment.Open())
			return strings.TrimRight(string(name), "\x00"), err
		}
	}
	return "", nil
}

// addLoadedLibraries adds the libraries that the loader found for this process,
// under the names by which it will look for them again.
func addLoadedLibraries(files map[string]string) error {
	mappings, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(mappings)) {
		fields, file, isFile := strings.Cut(strings.TrimSpace(line), " /")
		if !isFile || !strings.Contains(fields, " r-x") {
			continue
		}
		if name := soname("/" + file); name != "" {
			files[name] = "/" + file
		}
	}
	return nil
}

// soname returns "" for anything but a shared library.
func soname(file string) string {
	library, err := elf.Open(file)
	if err != nil {
		return ""
	}
	defer library.Close()
	names, _ := library.DynString(elf.DT_SONAME)
	if len(names) == 0 {
		return ""
	}
	return path.Base(names[0])
}
