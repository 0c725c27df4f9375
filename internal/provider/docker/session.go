package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/guest/wire"
	"github.com/sandbox/sandbox/internal/sandbox"
)

const (
	// wakeTries allows for others stopping the box as we start it.
	wakeTries = 4
	wakePause = 100 * time.Millisecond
)

// A locator returns a sandbox's running box.
type locator func(ctx context.Context, id string) (ref string, err error)

// connect starts a session in a sandbox's box. It goes by name first, which costs
// one docker call, and looks for the box only if that fails.
func (p *Provider) connect(
	ctx context.Context, id string, locate locator, held bool, patience time.Duration,
) (session *container.Session, err error) {
	ref := p.engine.BoxName(id)
	if _, isID := sandbox.ProviderOf(id); isID {
		session, err = p.engine.Connect(ctx, ref, held, patience)
	}
	for try := 0; session == nil && try < wakeTries && !errors.Is(err, dockerexec.ErrTimeout); try++ {
		time.Sleep(time.Duration(try) * wakePause)
		if ref, err = locate(ctx, id); err != nil {
			return nil, err
		}
		session, err = p.engine.Connect(ctx, ref, held, patience)
	}
	if err != nil && !errors.As(err, new(*sandbox.HintError)) {
		err = sandbox.WithHint(fmt.Errorf("the command could not be started: %w", err),
			"a box needs /bin/sh and room for a few more processes; `sandbox stop "+id+"` ends all that runs in it")
	}
	return session, err
}

// held returns the session that is held open to a sandbox.
func (p *Provider) held(ctx context.Context, id string, locate locator) (*container.Session, error) {
	return p.sessions.Get(ctx, id, func() (*container.Session, error) {
		return p.connect(ctx, id, locate, true, container.AnswerTimeout)
	})
}

// Dial implements sandbox.Dialer. It starts no box: a browser that tries again
// must not undo a stop.
func (p *Provider) Dial(ctx context.Context, id string, port int) (sandbox.Conn, error) {
	session, err := p.held(ctx, id, p.running)
	if err != nil {
		return nil, err
	}
	stream, _, err := session.Open(ctx, wire.Request{Op: wire.OpDial, Port: port})
	if err != nil {
		return nil, fmt.Errorf("port %d of sandbox '%s': %w", port, id, err)
	}
	received, output := io.Pipe()
	go func() {
		_, err := stream.Receive(output)
		_ = output.CloseWithError(err)
	}()
	return connection{stream, received}, nil
}

type connection struct {
	*container.Stream
	*io.PipeReader
}

func (c connection) Close() error { return errors.Join(c.PipeReader.Close(), c.Stream.Close()) }

// running returns a sandbox's box, unless it is stopped.
func (p *Provider) running(ctx context.Context, id string) (ref string, err error) {
	found, err := p.find(ctx, id)
	if err == nil && !found.box.Running() {
		err = sandbox.WithHint(fmt.Errorf("sandbox '%s' is stopped", id),
			"start its server again with `sandbox exec --detach`")
	}
	return found.box.Ref, err
}
