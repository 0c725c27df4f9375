// Command claude-inside starts a locked-down box that holds a Claude Code token.
// It is no subcommand of sandbox, so that no flag there can put a repository
// next to a token.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/host/interrupt"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
)

func main() {
	ctx, token := interrupt.Context(os.Exit), os.Getenv(tokenVariable)
	err := run(ctx, os.Args[1:], token)
	if err == nil {
		return
	}
	signalCode, signalled := interrupt.ExitCode(ctx)
	// After a signal the error is the cancel itself, unless something was left behind.
	if !signalled || errors.As(err, new(*sandbox.IncompleteError)) {
		report(err, token)
	}
	switch {
	case signalled:
		os.Exit(signalCode)
	case errors.As(err, new(*sandbox.UsageError)):
		os.Exit(2)
	case errors.Is(err, dockerexec.ErrTimeout):
		os.Exit(dockerexec.Timeout.ExitCode())
	}
	os.Exit(1)
}

func run(ctx context.Context, args []string, token string) error {
	o, err := parse(args, token)
	if err != nil {
		return err
	}
	if o.help {
		_, err := fmt.Print(usage)
		return err
	}
	engine, err := container.FromEnv(os.Environ())
	if err != nil {
		return err
	}
	if o.buildImage {
		tag, err := buildImage(ctx, engine.Docker)
		if err == nil {
			_, err = fmt.Println(tag)
		}
		return err
	}
	if err := o.check(token); err != nil {
		return err
	}
	return startBox(ctx, engine, o, token)
}

func report(err error, token string) {
	message := "ca-sandbox: " + err.Error()
	if hint := sandbox.HintOf(err); hint != "" {
		message += "\nhint: " + hint
	}
	fmt.Fprintln(os.Stderr, text.Clean(text.Mask(message, token)))
}
