package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
)

var errNoTerminal = errors.New("there is no terminal to confirm it on")

// ask asks on the controlling terminal, never on stdin: that may be the
// command's input, and whoever writes it is not the one being asked.
func ask(ctx context.Context, question string) (yes bool, err error) {
	terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return false, errNoTerminal
	}
	defer terminal.Close()
	if _, err := fmt.Fprintf(terminal, "%s [y/N] ", question); err != nil {
		return false, err
	}
	answer := make(chan string, 1)
	go func() {
		line, err := bufio.NewReader(terminal).ReadString('\n')
		if err != nil {
			line = ""
		}
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return false, context.Cause(ctx)
	case word := <-answer:
		return word == "y" || word == "yes", nil
	}
}

// confirm is for a run that has no container.
func confirm(ctx context.Context, description string) error {
	switch yes, err := ask(ctx, description+"Run it without a container?"); {
	case errors.Is(err, errNoTerminal):
		return sandbox.WithHint(fmt.Errorf("refusing to run without a container: %w", err),
			"start Docker, or pass --yes to confirm ahead")
	case err != nil || yes:
		return err
	}
	return errors.New("the command was not confirmed, and did not run")
}
