package dockerexec_test

import (
	"context"
	"fmt"

	"github.com/sandbox/sandbox/dockerexec"
)

func ExampleDocker_Run() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	result := dockerexec.New().Run(ctx, dockerexec.Command{Args: []string{"ps"}})
	fmt.Println(result.Started, result.KilledBy, result.Code)
	// Output: false abort 130
}

func ExampleDeadline() {
	for _, subcommand := range []string{"inspect", "rm", "commit", "create", "cp", "run", "exec"} {
		fmt.Println(subcommand, dockerexec.Deadline(subcommand))
	}
	// Output:
	// inspect 30s
	// rm 1m0s
	// commit 2m0s
	// create 5m0s
	// cp 10m0s
	// run 15m0s
	// exec 30m0s
}
