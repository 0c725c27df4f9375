package local

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandbox/sandbox/internal/deps"
	"github.com/sandbox/sandbox/internal/image/hostbase"
)

// toolchainParts are a toolchain's own files within its prefix. The prefix may
// be shared, as ~/.local is, or hold settings with a password, so it is never
// shown whole.
var toolchainParts = map[deps.Stack][]string{
	deps.Go:     {"bin/go", "bin/gofmt", "VERSION", "go.env", "api", "lib/time", "lib/wasm", "lib/fips140", "pkg/tool", "pkg/include", "src"},
	deps.Node:   {"bin/node", "bin/np[mx]", "bin/corepack", "include/node", "lib/node_modules/npm", "lib/node_modules/corepack", "lib/libnode.so*"},
	deps.Python: {"bin/python", "bin/python3*", "bin/pip", "bin/pip3*", "include/python3*", "lib*/python3*", "lib*/lib*.so*"},
	deps.Rust:   {"bin/cargo*", "bin/rust*", "bin/clippy-driver", "lib/rustlib", "lib/lib*.so*", "libexec/rust*"},
}

// toolchains is how a command reaches the host's default Go, Node, Python and
// Rust without their version managers, which live in the home folder.
type toolchains struct {
	bins   []string // to go first on PATH
	mounts []string // bwrap's arguments
}

func findToolchains() (found toolchains) {
	home, _ := os.UserHomeDir()
	shown := map[string]bool{}
	for _, t := range hostbase.Installed() {
		if t.Prefix == "/usr" || t.Prefix == "/usr/local" {
			continue
		}
		if bin := filepath.Join(t.Prefix, "bin"); !slices.Contains(found.bins, bin) {
			found.bins = append(found.bins, bin)
		}
		if inSystem(t.Prefix) && !(inSystem(home) && within(t.Prefix, home)) {
			continue
		}
		for _, pattern := range toolchainParts[t.Stack] {
			matches, _ := fs.Glob(os.DirFS(t.Prefix), pattern) // our patterns are well formed
			for _, match := range matches {
				if name := filepath.Join(t.Prefix, match); !shown[name] {
					shown[name] = true
					found.mounts = append(found.mounts, mountPart(name)...)
				}
			}
		}
	}
	return found
}

// mountPart shows a link as a link: it may lead to the rest of the toolchain,
// and must not bring in anything else.
func mountPart(name string) []string {
	if target, err := os.Readlink(name); err == nil {
		return []string{"--symlink", target, name}
	}
	return []string{"--ro-bind", name, name}
}
