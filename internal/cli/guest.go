package cli

import (
	"io"
	"os"

	"github.com/sandbox/sandbox/internal/text"
)

// guestOut and guestErr are our streams, for the bytes of a guest. A terminal gets
// text and colours, and anything else every byte. Only a shell writes past them.
var guestOut, guestErr = forGuest(os.Stdout), forGuest(os.Stderr)

func forGuest(f *os.File) io.Writer {
	if isTerminal(f) {
		return &text.Terminal{To: f}
	}
	return f
}

// settleGuest comes between a guest's output and our own.
func settleGuest() {
	for _, stream := range []io.Writer{guestOut, guestErr} {
		if terminal, ok := stream.(*text.Terminal); ok {
			terminal.Settle()
		}
	}
}
