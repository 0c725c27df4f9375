// Sandbox runs a repository that you do not trust in a throwaway, locked-down
// container, with its dependencies installed and cached.
package main

import (
	"os"

	"github.com/sandbox/sandbox/internal/cli"
	"github.com/sandbox/sandbox/internal/egress"
	"github.com/sandbox/sandbox/internal/interrupt"
)

func main() {
	if code, isProxy := egress.Main(os.Args[1:]); isProxy {
		os.Exit(code)
	}
	os.Exit(cli.Run(interrupt.Context(os.Exit), os.Args[1:]))
}
