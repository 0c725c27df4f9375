package proxy

import (
	"io"
	"net"
	"sync"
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
	release func()
}

// watch calls onClose once, when the connection closes for whatever reason.
func watch(conn net.Conn, idle time.Duration, onClose func()) net.Conn {
	c := &watchedConn{Conn: conn, idle: idle, release: sync.OnceFunc(onClose)}
	c.timer = time.AfterFunc(idle, func() {
		_ = conn.Close()
		c.release()
	})
	return c
}

func (c *watchedConn) Read(p []byte) (int, error)  { return c.moved(c.Conn.Read(p)) }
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
	}
	return n, err
}

// A boundedListener accepts a connection only while it has a slot for it.
type boundedListener struct {
	net.Listener
	slots chan struct{}
	idle  time.Duration
}

func bound(listener net.Listener, l limits) net.Listener {
	return &boundedListener{Listener: listener, slots: make(chan struct{}, l.conns), idle: l.idle}
}

func (l *boundedListener) Accept() (net.Conn, error) {
	l.slots <- struct{}{}
	release := func() { <-l.slots }
	conn, err := l.Listener.Accept()
	if err != nil {
		release()
		return nil, err
	}
	return watch(conn, l.idle, release), nil
}
