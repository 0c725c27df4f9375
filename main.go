// Sandbox runs a repository that you do not trust in a throwaway, locked-down
// container, with its dependencies installed and cached.
package main

import (
	"os"
	"runtime/debug"

	"github.com/sandbox/sandbox/internal/cli"
	"github.com/sandbox/sandbox/internal/host/interrupt"
)

// memoryGoal keeps the process under 256 MiB on the largest repository that it
// takes. Left alone, the collector lets the heap double. Nothing fails past it.
const memoryGoal = 208 << 20

func main() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryGoal)
	}
	os.Exit(cli.Run(interrupt.Context(os.Exit), os.Args[1:]))
}
