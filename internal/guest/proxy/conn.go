package proxy

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// join runs send, which copies from client to upstream, beside the copy the
// other way. The end of one direction is passed on, and an error ends both.
func join(client, upstream net.Conn, send func() error) {
	finish := func(to net.Conn, err error) {
		if err != nil || closeWrite(to) != nil {
			_ = client.Close()
			_ = upstream.Close()
		}
	}
	var sending sync.WaitGroup
	sending.Go(func() { finish(upstream, send()) })
	_, err := io.Copy(client, upstream)
	finish(client, err)
	sending.Wait()
}

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// A watchedConn closes itself when no byte has moved in either direction for a
// while. It leaves the connection's deadlines to its user.
type watchedConn struct {
	net.Conn
	idle    time.Duration
	timer   *time.Timer
	open    context.Context // ends when the connection closes, for whatever reason
	release context.CancelFunc
	active  atomic.Int64 // when a byte last moved, as UnixNano
	ended   atomic.Bool  // the peer has finished sending, and may be gone
}

func watch(conn net.Conn, idle time.Duration) *watchedConn {
	c := &watchedConn{Conn: conn, idle: idle}
	c.open, c.release = context.WithCancel(context.Background())
	c.active.Store(time.Now().UnixNano())
	c.timer = time.AfterFunc(idle, func() {
		_ = conn.Close()
		c.release()
	})
	return c
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.moved(c.Conn.Read(p))
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		c.ended.Store(true)
	}
	return n, err
}

func (c *watchedConn) Write(p []byte) (int, error) { return c.moved(c.Conn.Write(p)) }
func (c *watchedConn) CloseWrite() error           { return closeWrite(c.Conn) }

func (c *watchedConn) Close() error {
	defer c.release()
	c.timer.Stop()
	return c.Conn.Close()
}

func (c *watchedConn) moved(n int, err error) (int, error) {
	if n > 0 {
		c.timer.Reset(c.idle)
		c.active.Store(time.Now().UnixNano())
	}
	return n, err
}

// whileOpen returns a context that ends when a boundedListener's connection closes.
func whileOpen(conn net.Conn) context.Context { return conn.(*watchedConn).open }

// A boundedListener hands out a connection only while it has a slot for it. Only
// one goroutine may accept.
type boundedListener struct {
	net.Listener
	limits limits
	slots  []*watchedConn
}

func bound(listener net.Listener, l limits) net.Listener {
	return &boundedListener{Listener: listener, limits: l}
}

func (l *boundedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	for !l.makeRoom() {
		time.Sleep(retryPause)
	}
	watched := watch(conn, l.limits.idle)
	l.slots = append(l.slots, watched)
	return watched, nil
}

// makeRoom frees a slot if it can. A client that has gone looks like one that has
// only finished sending, so such a one keeps its slot until another needs it.
func (l *boundedListener) makeRoom() bool {
	l.slots = slices.DeleteFunc(l.slots, func(c *watchedConn) bool { return c.open.Err() != nil })
	if len(l.slots) < l.limits.conns {
		return true
	}
	at := slices.IndexFunc(l.slots, func(c *watchedConn) bool {
		return c.ended.Load() && time.Since(time.Unix(0, c.active.Load())) > l.limits.abandoned
	})
	if at >= 0 {
		_ = l.slots[at].Close()
		l.slots = slices.Delete(l.slots, at, at+1)
	}
	return at >= 0
}
