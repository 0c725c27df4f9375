package container

import (
	"fmt"
	"math"
	"os"
	"strconv"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// openFiles is what hosted CI runners allow. Engines give from 1,024 to a billion.
const openFiles = 65536

var ownOpenFiles = lazy.Regexp(`Max open files +\S+ +(\d+)`)

// openFilesArgs set the limit on open files. A rootless or a nested engine starts
// no container with more than its own hard limit, which is then ours too.
func openFilesArgs() []string {
	limit := openFiles
	limits, _ := os.ReadFile("/proc/self/limits") // elsewhere the engine has a machine of its own
	if m := ownOpenFiles().FindSubmatch(limits); m != nil {
		hard, _ := strconv.Atoi(string(m[1]))
		limit = min(limit, hard)
	}
	return []string{"--ulimit", fmt.Sprintf("nofile=%d:%[1]d", limit)}
}

// cpuEnv tells of the CPU limit those that would count the engine's CPUs. GNU's
// nproc, and so `make -j$(nproc)`, goes by OpenMP's variable.
func cpuEnv(limits sandbox.Limits) []string {
	count := strconv.Itoa(int(math.Ceil(limits.CPUs)))
	return []string{"CA_SANDBOX_CPUS=" + count, "OMP_NUM_THREADS=" + count, "CMAKE_BUILD_PARALLEL_LEVEL=" + count}
}
