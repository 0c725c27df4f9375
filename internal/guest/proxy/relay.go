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
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/network"
)

const (
	spareThreads = 6
	retryPause   = 10 * time.Millisecond
	proxyStartup = 3 * time.Second // how long a client waits for a proxy that may be starting

	proxyIsDown = "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nContent-Type: text/plain\r\n\r\n" +
		"sandbox: the allowlist proxy is not running, so nothing is let out.\nOn the host, `sandbox start` starts it again.\n"
)

// up binds the port before it starts the relay, so clients can connect as soon
// as it returns, and of several that race only one starts a relay.
func up() error {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.MustParseAddrPort(RelayAddr)))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil
	} else if err != nil {
		return err
	}
	socket, err := listener.File()
	if err != nil {
		return err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	// With none of our streams or variables, it is no part of the exec that ran us.
	_, err = os.StartProcess(Launcher, []string{Launcher, relayMode}, &os.ProcAttr{
		Dir: "/", Env: []string{}, Files: []*os.File{socket, null, null},
	})
	return err
}

// runRelay serves the listening socket that is its stdin.
func runRelay() error {
	reserveThreads()
	listener, err := net.FileListener(os.Stdin)
	if err != nil {
		return err
	}
	relay(listener, socketPath, proxyStartup)
	return nil
}

// reserveThreads makes now all the threads that the relay will need. It shares
// the box's process limit, and the Go runtime dies when it is refused a thread.
func reserveThreads() {
	runtime.GOMAXPROCS(1)
	var locked sync.WaitGroup
	locked.Add(spareThreads)
	for range spareThreads {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		}()
	}
	locked.Wait()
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
