package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"time"

	"github.com/sandbox/sandbox/internal/guest/wire"
	"github.com/sandbox/sandbox/network"
)

const (
	retryPause   = 10 * time.Millisecond
	proxyStartup = 3 * time.Second // how long a client waits for a proxy that may be starting

	proxyIsDown = "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nContent-Type: text/plain\r\n\r\n" +
		"sandbox: the allowlist proxy is not running, so nothing is let out.\n" +
		"On the host, `sandbox start` starts it again.\n"
)

// StartRelay reports whether the container has a proxy, and sees to it that a relay listens.
// It binds the port first, so clients can connect as soon as it returns, and of several
// that race only one starts a relay.
func StartRelay() bool {
	if _, err := os.Stat(StateDir); err != nil {
		return false
	}
	if listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.MustParseAddrPort(RelayAddr))); err == nil {
		_ = HandOver(listener, Relay, []string{wire.Housekeeping.New().Variable()}) // the next command tries again
	}
	return true
}

// HandOver closes a listener, having started our own program in a mode that has it for its stdin.
// With none of our streams, that is no part of the call that ran us.
func HandOver(listener interface {
	io.Closer
	File() (*os.File, error)
}, mode string, env []string) error {
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return err
	}
	defer socket.Close()
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	attr := &os.ProcAttr{Env: env, Files: []*os.File{socket, null, null}}
	_, err = os.StartProcess("/proc/self/exe", []string{os.Args[0], mode}, attr)
	return err
}

// runRelay serves the listening socket that is its stdin.
func runRelay() error {
	listener, err := net.FileListener(os.Stdin)
	if err == nil {
		relay(listener, socketPath, proxyStartup)
	}
	return err
}

// relay joins each connection to the proxy's socket until listener is closed.
// It decides nothing: a program in the box could use the socket itself.
func relay(listener net.Listener, socket string, patience time.Duration) {
	listener = bound(listener, defaultLimits)
	for {
		client, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(retryPause)
		default:
			go relayOne(client, socket, patience)
		}
	}
}

func relayOne(client net.Conn, socket string, patience time.Duration) {
	defer client.Close()
	upstream, err := net.Dial("unix", socket)
	for deadline := time.Now().Add(patience); err != nil && time.Now().Before(deadline); {
		time.Sleep(retryPause)
		upstream, err = net.Dial("unix", socket)
	}
	if err != nil {
		_ = client.SetDeadline(time.Now().Add(defaultLimits.header))
		_, _ = io.WriteString(client, proxyIsDown)
		_ = closeWrite(client)
		// Closing with the request unread would reset the connection and lose the reply.
		_, _ = io.Copy(io.Discard, client)
		return
	}
	context.AfterFunc(whileOpen(client), func() { _ = upstream.Close() })
	defer upstream.Close()
	join(client, upstream, func() error {
		// The proxy may answer and hang up before it has read everything. Its
		// answer is still to be delivered, so a failed write is no error here.
		_, _ = io.Copy(upstream, client)
		return nil
	})
}

// pipe is ssh's ProxyCommand.
func pipe(address string) error {
	target, err := network.ParseEndpoint(address)
	if err != nil {
		return err
	}
	conn, err := net.Dial("unix", socketPath)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := openTunnel(conn, &url.URL{}, target); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		_ = closeWrite(conn)
	}()
	_, err = io.Copy(os.Stdout, conn)
	return err
}

// await returns once the proxy answers through the relay at address.
func await(address string, timeout time.Duration) error {
	client := &http.Client{Timeout: timeout, Transport: &http.Transport{DisableKeepAlives: true}}
	for deadline := time.Now().Add(timeout); ; time.Sleep(retryPause) {
		silent := "relay"
		if reply, err := client.Get("http://" + address); err == nil {
			_ = reply.Body.Close()
			if reply.StatusCode == http.StatusBadRequest { // the proxy's answer to a request with no target
				return nil
			}
			silent = "proxy"
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("the %s did not answer within %s", silent, timeout)
		}
	}
}
