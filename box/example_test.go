package box_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/sandbox/sandbox/box"
)

// The examples need Docker, so they name no output for go test to compare.
// The live tests run each of them.

func Example() {
	ctx := context.Background()
	client, err := box.New(box.Config{Env: os.Environ()})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	err = client.Try(ctx, box.CreateOptions{Source: "../examples/hello"}, 5*time.Minute, func(b *box.Box) error {
		if err := b.WriteFile(ctx, "NOTES.md", strings.NewReader("hello\n")); err != nil {
			return err
		}
		result, err := b.Exec(ctx, box.Command{Argv: []string{"wc", "-c", "NOTES.md"}})
		if err != nil {
			return err
		}
		fmt.Print(result.ExitCode, ": ", result.Stdout)
		return b.Diff(ctx, box.DiffOptions{Stat: true}, os.Stdout)
	})
	if err != nil {
		log.Fatal(err, "; ", box.Hint(err))
	}
}

// A fork is a place to try something that may go wrong.
func ExampleBox_Fork() {
	ctx := context.Background()
	client, err := box.New(box.Config{Env: os.Environ()})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	err = client.Try(ctx, box.CreateOptions{Source: "../examples/hello"}, time.Hour, func(b *box.Box) (err error) {
		fork, err := b.Fork(ctx, box.ForkOptions{})
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, fork.Destroy(ctx)) }()
		if _, err := fork.Exec(ctx, box.Command{Argv: []string{"rm", "go.mod"}}); err != nil {
			return err
		}
		return b.ReadFile(ctx, "go.mod", os.Stdout) // the original still has it
	})
	if err != nil {
		log.Fatal(err)
	}
}

// A job runs on by itself, and any process can find it again.
func ExampleBox_StartJob() {
	ctx := context.Background()
	client, err := box.New(box.Config{Env: os.Environ()})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	err = client.Try(ctx, box.CreateOptions{Source: "../examples/hello"}, time.Hour, func(b *box.Box) error {
		job, err := b.StartJob(ctx, box.Command{Argv: []string{"sh", "-c", "echo working; sleep 1; echo finished"}})
		if err != nil {
			return err
		}
		return b.Logs(ctx, job.ID, true, os.Stdout)
	})
	if err != nil {
		log.Fatal(err)
	}
}
