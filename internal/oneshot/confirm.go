package oneshot

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// confirm asks on the controlling terminal, never on stdin: that may be the
// command's input, and whoever writes it is not the one being asked.
func confirm(ctx context.Context, req sandbox.ExecRequest) error {
	terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return sandbox.WithHint(errors.New("refusing to run without a container: there is no terminal to confirm it on"),
			"start Docker, or pass --yes to confirm ahead")
	}
	defer terminal.Close()
	if _, err := fmt.Fprintf(terminal, "%sRun it without a container? [y/N] ", describe(req)); err != nil {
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

var bareWord = lazy.Regexp(`^[\w@%+=:,./-]+$`)

// describe shows all that decides what runs, but no variable's value. Nothing
// in it can move the cursor or reorder the text.
func describe(req sandbox.ExecRequest) string {
	words := make([]string, len(req.Argv))
	for i, word := range req.Argv {
		if words[i] = word; !bareWord().MatchString(word) {
			words[i] = strconv.Quote(word)
		}
	}
	shown := "  command:   " + strings.Join(words, " ") + "\n"
	if req.Workdir != "" {
		shown += fmt.Sprintf("  directory: %q\n", req.Workdir)
	}
	for _, pair := range req.Env {
		name, _, _ := strings.Cut(pair, "=")
		shown += "  variable:  " + name + "\n"
	}
	if req.Stdin != nil {
		shown += "  input:     our standard input\n"
	}
	return shown
}
