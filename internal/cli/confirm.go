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

// confirm asks on the controlling terminal, never on stdin: that may be the
// command's input, and whoever writes it is not the one being asked.
func confirm(ctx context.Context, description string) error {
	terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return sandbox.WithHint(errors.New("refusing to run without a container: there is no terminal to confirm it on"),
			"start Docker, or pass --yes to confirm ahead")
	}
	defer terminal.Close()
	if _, err := fmt.Fprintf(terminal, "%sRun it without a container? [y/N] ", description); err != nil {
		return err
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
		return context.Cause(ctx)
	case word := <-answer:
		if word == "y" || word == "yes" {
			return nil
		}
		return errors.New("the command was not confirmed, and did not run")
	}
}
