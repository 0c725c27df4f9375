package local

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/image/hostbase"
	"github.com/sandbox/sandbox/internal/stack"
)

// toolchainParts are a toolchain's own files within its prefix. The prefix may
// be shared, as ~/.local is, or hold settings with a password, so it is never
// shown whole.
var toolchainParts = map[stack.Name][]string{
	stack.Go: {"bin/go", "bin/gofmt", "VERSION", "go.env", "api",
		"lib/time", "lib/wasm", "lib/fips140", "pkg/tool", "pkg/include", "src"},
	stack.Node: {"bin/node", "bin/np[mx]", "bin/corepack", "include/node",
		"lib/node_modules/npm", "lib/node_modules/corepack", "lib/libnode.so*"},
	stack.Python: {"bin/python", "bin/python3*", "bin/pip", "bin/pip3*", "include/python3*",
		"lib*/python3*", "lib*/lib*.so*"},
	stack.Rust: {"bin/cargo*", "bin/rust*", "bin/clippy-driver", "lib/rustlib", "lib/lib*.so*", "libexec/rust*"},
}

// toolchains is how a command reaches the host's default Go, Node, Python and
// Rust without their version managers, which live in the home folder.
type toolchains struct {
	bins   []string // to go first on PATH
	mounts []string // bwrap's arguments
}

func findToolchains(env hostenv.Env, confined bool) (found toolchains) {
	home, _ := env.Home()
	shown := map[string]bool{}
	for _, t := range hostbase.Installed(env) {
		if t.Prefix == "/usr" || t.Prefix == "/usr/local" {
			continue
		}
		at := t.Prefix
		// bwrap would make the mount points through any link that the guest left there.
		if confined && inGuest(at) {
			at = "/opt" + at
		}
		found.bins = append(found.bins, at+"/bin")
		if !confined || inSystem(at) && !(inSystem(home) && within(at, home)) {
			continue
		}
		for _, pattern := range toolchainParts[t.Stack] {
			matches, _ := fs.Glob(os.DirFS(t.Prefix), pattern) // our patterns are well formed
			for _, match := range matches {
				if target := filepath.Join(at, match); !shown[target] {
					shown[target] = true
					found.mounts = append(found.mounts, mountPart(filepath.Join(t.Prefix, match), target)...)
				}
			}
		}
	}
	return found
}

// mountPart shows a link as a link: it may lead to the rest of the toolchain,
// and must not bring in anything else.
func mountPart(name, target string) []string {
	if link, err := os.Readlink(name); err == nil {
		return []string{"--symlink", link, target}
	}
	return []string{"--ro-bind", name, target}
}
