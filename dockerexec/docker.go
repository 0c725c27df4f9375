package dockerexec

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// ExecMaxBytes is the output cap of a `docker exec`.
const ExecMaxBytes = 256 << 20

// Docker runs the docker client. Make one for the whole process with New.
type Docker struct {
	Runner

	ready    sync.Once
	turn     chan struct{} // is full while someone detects
	detected atomic.Pointer[detection]
}

// New returns a Docker that uses the client in PATH.
func New() *Docker { return &Docker{Runner: Runner{Path: "docker"}} }

// Run is Runner.Run with the deadline and the cap that suit c's subcommand,
// where c names none.
func (d *Docker) Run(ctx context.Context, c Command) Result {
	subcommand := ""
	if len(c.Args) > 0 {
		subcommand = c.Args[0]
	}
	if c.Timeout == 0 {
		c.Timeout = Deadline(subcommand)
	}
	if c.MaxBytes == 0 && subcommand == "exec" {
		c.MaxBytes = ExecMaxBytes
	}
	// Git for Windows would rewrite container paths as host paths.
	c.Env = append([]string{"MSYS_NO_PATHCONV=1"}, c.Env...)
	result := d.Runner.Run(ctx, c)
	if lostEngine(result) {
		d.detected.Store(nil)
	}
	return result
}

// Output runs docker with args, and returns its stdout without the white space
// around it.
func (d *Docker) Output(ctx context.Context, args ...string) (string, error) {
	result := d.Run(ctx, Command{Args: args})
	return strings.TrimSpace(string(result.Stdout)), result.Err()
}

// Deadline is how long a docker subcommand may take.
func Deadline(subcommand string) time.Duration {
	switch subcommand {
	case "inspect", "ps", "images", "version", "info":
		return 30 * time.Second
	case "volume", "network", "stop", "kill", "rm":
		return time.Minute
	case "create", "start":
		return 5 * time.Minute
	case "cp":
		return 10 * time.Minute
	case "run":
		return 15 * time.Minute
	case "exec", "build", "buildx", "pull":
		return 30 * time.Minute
	}
	return DefaultTimeout
}
