// Command claude-inside starts a locked-down box that holds a Claude Code token.
// It is no subcommand of sandbox, so that no flag there can put a repository
// next to a token.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/egress"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/tokenbox"
)

func main() {
	if code, ok := egress.Main(os.Args[1:]); ok {
		os.Exit(code)
	}
	ctx, token := cancelOnSignal(), os.Getenv(tokenbox.TokenVariable)
	err := run(ctx, os.Args[1:], token)
	if err == nil {
		return
	}
	var signalled interrupted
	if !errors.As(context.Cause(ctx), &signalled) || errors.As(err, new(*sandbox.IncompleteError)) {
		report(err, token)
	}
	switch {
	case signalled != 0:
		os.Exit(128 + int(signalled))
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
	engine, err := container.FromEnv()
	if err != nil {
		return err
	}
	if o.buildImage {
		tag, err := tokenbox.BuildImage(ctx, engine.Docker)
		if err == nil {
			_, err = fmt.Println(tag)
		}
		return err
	}
	req, err := o.request(token)
	if err != nil {
		return err
	}
	return tokenbox.Start(ctx, engine, req, func(box container.Container) error {
		for _, warning := range box.Warnings {
			fmt.Fprintln(os.Stderr, "ca-sandbox: warning:", warning)
		}
		_, err := fmt.Println(box.ID)
		return err
	})
}

func report(err error, token string) {
	message := "ca-sandbox: " + err.Error()
	var hinted *sandbox.HintError
	var unavailable *dockerexec.UnavailableError
	if errors.As(err, &hinted) {
		message += "\nhint: " + hinted.Hint
	} else if errors.As(err, &unavailable) {
		message += "\nhint: " + unavailable.Hint()
	}
	fmt.Fprintln(os.Stderr, text.Clean(text.Mask(message, token)))
}

type interrupted syscall.Signal

func (i interrupted) Error() string { return syscall.Signal(i).String() }

// cancelOnSignal cancels at the first signal, and exits at the second.
func cancelOnSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	// A closed stdout is then an error, after which the box is removed.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		first, _ := (<-signals).(syscall.Signal)
		cancel(interrupted(first))
		fmt.Fprintln(os.Stderr, "ca-sandbox: cancelling; a second signal exits without cleaning up")
		<-signals
		os.Exit(128 + int(first))
	}()
	return ctx
}
