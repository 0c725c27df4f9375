package run

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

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
