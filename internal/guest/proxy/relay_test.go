package proxy

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestRelayFailsClosedThenCarriesATunnel(t *testing.T) {
	// t.TempDir can be too long for a socket's path.
	dir, err := os.MkdirTemp("", "relay")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket := filepath.Join(dir, "socket")
	listener := listen(t, "tcp", "127.0.0.1:0")
	address := listener.Addr().String()
	go relay(listener, socket, 0)

	contains(t, send(t, address, connect("pkg.test:443")).reply(), "503 ", "sandbox start")
	if await(address, 50*time.Millisecond) == nil {
		t.Error("await succeeded with no proxy")
	}

	r := newRig(t, "pkg.test")
	r.origin = rawOrigin(t, echo)
	behind := listen(t, "unix", socket)
	go func() { _ = r.serve(behind) }()
	must(t, await(address, patience))

	c := send(t, address, connect("pkg.test:443"))
	equal(t, c.reply(), "200 ")
	payload := strings.Repeat("0123456789", 400_000)
	go func() {
		_, _ = io.WriteString(c, payload)
		_ = closeWrite(c.Conn)
	}()
	if got := c.rest(); got != payload {
		t.Errorf("%d of %d bytes came back", len(got), len(payload))
	}
	equal(t, r.logged(), "allowed pkg.test:443 x1")
}

func TestAbandonedRequestsDoNotUseUpTheProxy(t *testing.T) {
	for _, request := range []string{get("http://pkg.test/"), connect("pkg.test:443")} {
		var arrived atomic.Int32
		r := newRig(t, "pkg.test")
		r.origin = rawOrigin(t, func(net.Conn) { // it never answers, and never hangs up
			arrived.Add(1)
			<-t.Context().Done()
		})
		dir, err := os.MkdirTemp("", "") // short enough for a socket
		must(t, err)
		defer os.RemoveAll(dir)
		socket, front := listen(t, "unix", filepath.Join(dir, "s")), listen(t, "tcp", "127.0.0.1:0")
		go func() { _ = r.serve(socket) }()
		go relay(front, socket.Addr().String(), patience)

		for i := range int32(defaultLimits.conns + 4) {
			c := send(t, front.Addr().String(), request)
			for began := time.Now(); arrived.Load() <= i; time.Sleep(time.Millisecond) {
				if time.Since(began) > patience {
					t.Fatalf("request %d was not served", i+1)
				}
			}
			if strings.HasPrefix(request, "CONNECT") {
				equal(t, c.reply(), "200 ")
			}
			must(t, c.Close())
		}
		contains(t, send(t, front.Addr().String(), connect("other.test:443")).reply(), "403 ")
	}
}
