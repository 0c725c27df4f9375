package box

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/sandbox/sandbox/internal/sandbox"
)

// Forward joins each connection that l accepts to a port on the box's loopback,
// IPv4 or IPv6, until ctx ends or the box is gone. The box still reaches nothing.
// A connection that the box refuses is closed, with a warning. Forward closes l
// and its connections, and always returns an error.
func (b *Box) Forward(ctx context.Context, l net.Listener, port int) error {
	defer l.Close()
	dialer, err := capability[sandbox.Dialer](b, "forwarding ports")
	if err != nil {
		return err
	}
	if port < 1 || port > 65535 {
		return sandbox.Usagef("%d is not a port", port)
	}
	// A box that is not there is better reported now than at the first connection.
	if err := b.runScript(ctx, "starting the box", io.Discard, ":"); err != nil {
		return err
	}
	var joined sync.WaitGroup
	defer joined.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	context.AfterFunc(ctx, func() { _ = l.Close() })
	for {
		near, err := l.Accept()
		if err != nil {
			end(err)
			return context.Cause(ctx)
		}
		joined.Go(func() {
			defer near.Close()
			switch far, err := dialer.Dial(ctx, b.ID, port); {
			case err == nil:
				join(ctx, near, far)
			case errors.Is(err, ErrNotFound):
				end(err)
			case ctx.Err() == nil:
				b.client.warn(fmt.Sprintf("port %d: %v", port, err))
			}
		})
	}
}

// join copies both ways until both have ended. The end of one direction is
// passed on, and a failure ends both.
func join(ctx context.Context, near net.Conn, far sandbox.Conn) {
	hangUp := func() { _, _ = near.Close(), far.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	pour := func(to io.Writer, from io.Reader) {
		// The wrappers keep io from choosing a copy of its own, with a smaller buffer.
		_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, 128<<10))
		if half, ok := to.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			hangUp()
		}
	}
	var sending sync.WaitGroup
	sending.Go(func() { pour(far, near) })
	pour(near, far)
	sending.Wait()
}
