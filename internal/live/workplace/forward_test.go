package workplace

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/testkit/live"
)

// echoServers says goodbye only after its client's end, which must thus arrive on its own.
const echoServers = `
const echo = (port, host) => new Promise(listening => require('net').createServer({allowHalfOpen: true}, c => {
	c.on('error', () => {}).on('end', () => c.end('goodbye')).pipe(c, {end: false})
}).listen(port, host, listening))
Promise.all([echo(4004, '127.0.0.1'), echo(4006, '::1')]).then(() => require('fs').writeFileSync('/tmp/listening', ''))`

func TestForward(t *testing.T) {
	h := newHeld(t, live.Files{"package.json": "{}"})
	_, err := h.StartJob(t.Context(), box.Command{Argv: []string{"node", "-e", echoServers}})
	live.Check(t, err)
	h.sh(t, "until [ -e /tmp/listening ]; do sleep 0.05; done")

	p := h.e.Start("forward", h.ID, "0:4004", "0:4006", "0:4000")
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`)
	var addresses []string
	p.Await("three addresses", func() bool {
		addresses = address.FindAllString(p.Stdout(), -1)
		return len(addresses) == 3
	})
	exchange := func(i int, data []byte) []byte {
		conn, err := net.Dial("tcp", addresses[i])
		live.Check(t, err)
		defer conn.Close()
		go func() {
			_, _ = conn.Write(data)
			_ = conn.(*net.TCPConn).CloseWrite()
		}()
		back, _ := io.ReadAll(conn) // a short one differs
		return back
	}
	equal(t, "from a port with no server", len(exchange(2, nil)), 0)
	p.AwaitOutput("port 4000")
	data := make([]byte, 8<<20)
	_, _ = rand.Read(data)
	for i := range 2 {
		equal(t, "the echo of server "+strconv.Itoa(i), bytes.Equal(exchange(i, data), append(data, "goodbye"...)), true)
	}

	h.e.Must("stop", h.ID)
	exchange(0, nil)
	equal(t, "running after a connection", h.e.Docker("inspect", "--format", "{{.State.Running}}", h.made.ContainerID), "false")
	p.Signal(syscall.SIGINT)
	p.Wait()
}
