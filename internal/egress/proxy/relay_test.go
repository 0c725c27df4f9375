package proxy

import (
	"io"
	"os"
	"path/filepath"
	"strings"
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
