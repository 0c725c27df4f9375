package local

import (
	"context"
	_ "embed"
	"strconv"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
)

//go:embed keeper.sh
var keeperScript string

// keeperGrace lets us end a command, and say so, before its keeper does.
const keeperGrace = 3 * time.Second

// keepDeadline ends a command's process group at its deadline, even if we are
// killed first. Under bubblewrap that ends all of its processes, and the keeper
// is out of their reach. A job's keeper is left running; any other lasts until ctx ends.
func (f folder) keepDeadline(ctx context.Context, group int, timeout time.Duration, jobDir string) error {
	env := []string{"PATH=" + systemPath, markVariable + "=" + f.mark("keeper")}
	runner := dockerexec.Runner{Path: "/bin/sh", Env: env}
	deadline := time.Now().Add(timeout).Add(time.Second - 1).Unix() // rounded up
	return runner.Run(ctx, dockerexec.Command{
		Args: []string{"-c", keeperScript, "ca-sandbox", strconv.Itoa(group), strconv.FormatInt(deadline, 10), jobDir},
		Dir:  "/", Timeout: noDeadline,
	}).Err()
}
