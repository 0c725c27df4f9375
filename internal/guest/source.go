// Package guest carries the one program of ours that runs in containers, as source and, in a
// release, compiled. The program itself is in the folders below.
package guest

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/network"
)

// Main is the program's package, within Source.
const Main = "./internal/guest/program"

var (
	//go:embed program/*.go procs/*.go proxy/*.go snapshot/*.go wire/*.go
	source embed.FS
	//go:embed all:prebuilt
	prebuilt embed.FS
)

// A File is one of the program's module.
type File struct{ Path, Text string }

// Source is a module that compiles with the standard library alone.
func Source() []File {
	files := []File{
		{"go.mod", "module github.com/sandbox/sandbox\n\ngo 1.25.0\n"},
		{"network/rule.go", network.RuleSource()},
	}
	names, _ := fs.Glob(source, "*/*.go") // embedded files are always there to read
	for _, name := range names {
		if !strings.HasSuffix(name, "_test.go") {
			text, _ := source.ReadFile(name)
			files = append(files, File{"internal/guest/" + name, string(text)})
		}
	}
	return files
}

// Name is the program's file name. It changes with the source, so the host never
// talks to another version.
var Name = sync.OnceValue(func() string {
	sum := sha256.New()
	for _, file := range Source() {
		fmt.Fprint(sum, file.Path, len(file.Text), file.Text)
	}
	return fmt.Sprintf("sandbox-guest-%.6x", sum.Sum(nil))
})

// FileName is the name under which the program is kept for an architecture.
func FileName(arch string) string { return Name() + "." + arch }

// Prebuilt returns the executable that a release carries, or nil.
func Prebuilt(arch string) []byte {
	executable, _ := prebuilt.ReadFile("prebuilt/" + FileName(arch))
	return executable
}
