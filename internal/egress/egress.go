// Package egress gives a box with no network one way out: an allowlist proxy in
// a sidecar, reached through a unix socket in a volume.
package egress

import "github.com/sandbox/sandbox/internal/egress/proxy"

// entry is the first argument that makes one of our executables act as the
// proxy's program.
const entry = "__egress"

// Main runs the proxy's program if args ask for it. A binary that calls Create
// calls Main before anything else, since Create may put that binary's own
// executable in the containers.
func Main(args []string) (code int, ok bool) {
	if len(args) == 0 || args[0] != entry {
		return 0, false
	}
	return proxy.Main(args[1:]), true
}
