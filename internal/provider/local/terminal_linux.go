package local

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// relayTerminal makes a new terminal and connects it to ours until finish is called.
func relayTerminal(in, out *os.File) (guest *os.File, finish func(), err error) {
	host, guest, err := pty.Open()
	if err != nil {
		return nil, nil, fmt.Errorf("cannot make a terminal: %w", err)
	}
	ours := int(in.Fd())
	cooked, err := term.MakeRaw(ours)
	if err != nil {
		return nil, nil, errors.Join(err, host.Close(), guest.Close())
	}
	resized, shown := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(resized, unix.SIGWINCH)
	_ = pty.InheritSize(in, host)
	go func() {
		for range resized {
			_ = pty.InheritSize(in, host)
		}
	}()
	go func() { _, _ = io.Copy(host, in) }() // ends with the next key, or with us
	go func() {
		defer close(shown)
		_, _ = io.Copy(out, host) // ends in an error once the guest's side is closed
	}()
	return guest, func() {
		signal.Stop(resized)
		close(resized)
		_ = guest.Close()
		select {
		case <-shown:
		case <-time.After(500 * time.Millisecond): // a background job may hold it open
		}
		_ = host.Close()
		_ = term.Restore(ours, cooked)
	}, nil
}
