package faults

import (
	"context"
	"io"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// A relay is a socket of the test's own in front of the engine. Cutting it
// takes the engine from one process and from nobody else.
type relay struct {
	env          *live.Env
	path, engine string
	cut          func()
	requests     sync.WaitGroup
}

func startRelay(e *live.Env) *relay {
	engine, isSocket := strings.CutPrefix(e.Getenv("DOCKER_HOST"), "unix://")
	if !isSocket {
		live.Skip(e.T, "the engine is not on a unix socket")
	}
	r := &relay{env: e, path: filepath.Join(e.TempDir(), "relay.sock"), engine: engine}
	r.listen()
	e.T.Cleanup(func() { r.cut() })
	return r
}

func (r *relay) address() string { return "unix://" + r.path }

func (r *relay) listen() {
	listener, err := net.Listen("unix", r.path)
	live.Check(r.env.T, err)
	ctx, cancel := context.WithCancel(context.Background())
	r.cut = func() {
		_ = listener.Close()
		cancel()
	}
	r.requests.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.requests.Go(func() { r.carry(ctx, client) })
		}
	})
}

// carry returns when the engine has finished with the connection, which can be
// well after the client lost it.
func (r *relay) carry(ctx context.Context, client net.Conn) {
	defer client.Close()
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	engine, err := net.Dial("unix", r.engine)
	if err != nil {
		return
	}
	defer engine.Close()
	// A command's output can go on for ever; a request to make an object cannot.
	defer context.AfterFunc(ctx, func() { _ = engine.SetDeadline(time.Now().Add(10 * time.Second)) })()
	go func() {
		_, _ = io.Copy(engine, client)
		_ = engine.(*net.UnixConn).CloseWrite()
	}()
	_, _ = io.Copy(client, engine)
	_ = client.Close()
	_, _ = io.Copy(io.Discard, engine)
}

// settle waits until the engine has made whatever it was asked to.
func (r *relay) settle() {
	r.cut()
	r.requests.Wait()
}
