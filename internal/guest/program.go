// Package guest has the programs of ours that run in containers. We carry their
// source, and compile it for the engine when a release has not done so already.
package guest

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/sandbox/sandbox/internal/host/state"
)

const module = "github.com/sandbox/sandbox"

// A Program is a static Linux program that needs only the standard library.
type Program struct {
	Name string
	// Main is the folder of its main package, and Files its source. Both are
	// relative to the module's root.
	Main  string
	Files map[string]string
}

var (
	//go:embed agent/*.go wire/mux.go wire/stream.go wire/message.go
	agentSource embed.FS
	//go:embed all:prebuilt
	prebuilt embed.FS
)

// Agent is the program that serves a held-open session.
func Agent() Program {
	return Program{Name: "agent", Main: "internal/guest/agent", Files: Sources(agentSource, "internal/guest")}
}

// Sources returns the files that the package in dir has embedded, as a Program's Files.
func Sources(embedded embed.FS, dir string) map[string]string {
	files := map[string]string{"go.mod": "module " + module + "\n\ngo 1.25.0\n"}
	// Embedded files are always there to read.
	names, _ := fs.Glob(embedded, "*/*.go")
	for _, name := range names {
		text, _ := embedded.ReadFile(name)
		files[path.Join(dir, name)] = string(text)
	}
	return files
}

// FileName names the executable for an architecture. It changes with the source,
// so a stale one is never used.
func (p Program) FileName(arch string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", p.Files))
	return fmt.Sprintf("%s-%s-%x", p.Name, arch, sum[:8])
}

// Prebuilt returns the executable that a release carries, or nil.
func (p Program) Prebuilt(arch string) []byte {
	packed, err := prebuilt.ReadFile("prebuilt/" + p.FileName(arch) + ".gz")
	if err != nil {
		return nil
	}
	return unpack(packed)
}

// store writes an executable into dir, in the form of a prebuilt one. That has a
// checksum, so a damaged file is never run.
func (p Program) store(dir, arch string, executable []byte) error {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(executable) // a buffer never fails
	_ = w.Close()
	return state.WriteFile(p.path(dir, arch), packed.Bytes())
}

// load returns what store wrote, or nil.
func (p Program) load(dir, arch string) []byte {
	packed, _ := os.ReadFile(p.path(dir, arch))
	return unpack(packed)
}

func (p Program) path(dir, arch string) string { return filepath.Join(dir, p.FileName(arch)+".gz") }

func unpack(packed []byte) []byte {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil
	}
	executable, err := io.ReadAll(r)
	if err != nil {
		return nil
	}
	return executable
}

// ProxySource is the source of package proxy.
//
//go:embed proxy/authority.go proxy/chain.go proxy/intercept.go proxy/login.go proxy/supplies.go proxy/swap.go
//go:embed proxy/conn.go proxy/gate.go proxy/journal.go proxy/main.go proxy/relay.go proxy/server.go proxy/tunnel.go
var ProxySource embed.FS
