package container

import (
	"fmt"
	"os"

	"github.com/sandbox/sandbox/dockerexec"
)

// ipv6LoopbackSince is the first engine that leaves a container's ::1 up.
const ipv6LoopbackSince = 26

// loopbackArgs brings up ::1 for a guest on an older engine. On a kernel with no
// IPv6 that would keep the container from starting, and ours is the only kernel
// that we can look at.
func loopbackArgs(engine dockerexec.Engine, role Role) []string {
	if _, err := os.Stat("/proc/sys/net/ipv6/conf/lo"); err != nil || role != RoleBox && role != RoleRun {
		return nil
	}
	var major int
	if _, err := fmt.Sscanf(engine.Version, "%d.", &major); err != nil || major >= ipv6LoopbackSince {
		return nil
	}
	return []string{"--sysctl", "net.ipv6.conf.lo.disable_ipv6=0"}
}
