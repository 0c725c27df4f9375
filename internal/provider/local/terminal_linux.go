package local

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// relayTerminal makes a new terminal and connects it to ours until finish is called.
func relayTerminal(in, out *os.File) (guest *os.File, finish func(), err error) {
	host, guest, err := openTerminal()
	if err != nil {
		return nil, nil, fmt.Errorf("cannot make a terminal: %w", err)
	}
	ours := int(in.Fd())
	cooked, err := term.MakeRaw(ours)
	if err != nil {
		return nil, nil, errors.Join(err, host.Close(), guest.Close())
	}
	resize := func() {
		if size, err := unix.IoctlGetWinsize(ours, unix.TIOCGWINSZ); err == nil {
			_ = control(host, func(fd int) error { return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, size) })
		}
	}
	resized, shown := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(resized, unix.SIGWINCH)
	resize()
	go func() {
		for range resized {
			resize()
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
		_ = host.SetReadDeadline(time.Now().Add(500 * time.Millisecond)) // a background job may hold it open
		<-shown
		_ = host.Close()
		_ = term.Restore(ours, cooked)
	}, nil
}

func openTerminal() (host, guest *os.File, err error) {
	if host, err = os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		return nil, nil, err
	}
	err = control(host, func(fd int) error {
		number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
		if err = errors.Join(err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)); err == nil {
			guest, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
		}
		return err
	})
	if err != nil {
		return nil, nil, errors.Join(err, host.Close())
	}
	return host, guest, nil
}

// control lends out file's descriptor. File.Fd would end its deadlines.
func control(file *os.File, do func(fd int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	if closed := raw.Control(func(fd uintptr) { err = do(int(fd)) }); closed != nil {
		return closed
	}
	return err
}
