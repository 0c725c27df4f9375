// Embedder is a program of another module. It mends a repository through the
// library, and prints what it saw.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/network"
)

var ctx = context.Background()

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func main() {
	env := os.Environ()
	os.Clearenv() // the library has only what it is given
	client := must(box.New(box.Config{Env: env}))
	defer client.Close()

	// An allowlist needs a proxy, which must not be this program.
	b := must(client.Create(ctx, box.CreateOptions{Source: os.Args[1], Name: "work", Network: network.Allowlist, Allow: []string{"allowed.test"}}))
	test := box.Command{Argv: []string{"sh", "test.sh"}}
	fmt.Println("before:", must(b.Exec(ctx, test)).ExitCode)

	var code bytes.Buffer
	check(b.ReadFile(ctx, "add.sh", &code))
	check(b.WriteFile(ctx, "add.sh", strings.NewReader(strings.Replace(code.String(), "-", "+", 1))))
	fmt.Println("after:", must(b.Exec(ctx, test)).ExitCode)
	fmt.Println("missing:", errors.Is(b.ReadFile(ctx, "absent", io.Discard), fs.ErrNotExist))
	fmt.Printf("stdin: %q\n", must(b.Exec(ctx, box.Command{Argv: []string{"cat"}})).Stdout)

	fork := must(b.Fork(ctx, box.ForkOptions{}))
	check(b.WriteFile(ctx, "add.sh", &code))
	fmt.Println("fork:", must(fork.Exec(ctx, test)).ExitCode, "original:", must(b.Exec(ctx, test)).ExitCode)

	started, w := io.Pipe()
	ended := make(chan box.Result)
	go func() {
		ended <- must(b.Exec(ctx, box.Command{Argv: []string{"sh", "-c", "echo; sleep 600"}, Stdout: w}))
	}()
	must(started.Read(make([]byte, 1)))
	cancelled := must(must(client.Open(ctx, "work")).Cancel(ctx, "enough"))
	result := <-ended
	fmt.Println("cancelled:", cancelled.Interrupted, result.ExitCode, result.CancelReason)

	ids := func() (ids []string) {
		for _, info := range must(client.List(ctx, box.ListOptions{})) {
			ids = append(ids, info.ID)
		}
		return ids
	}
	check(b.Destroy(ctx))
	_, err := b.Exec(ctx, test)
	fmt.Println("destroyed:", errors.Is(err, box.ErrNotFound), slices.Equal(ids(), []string{fork.ID}))
	check(fork.Destroy(ctx))
	fmt.Println("left:", len(ids()))
}
