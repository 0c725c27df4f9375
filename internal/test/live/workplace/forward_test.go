package workplace

import (
	"bytes"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// echoServers says goodbye only after its client's end, which must thus arrive on its own.
const echoServers = `
const echo = (port, host) => new Promise(listening => require('net').createServer({allowHalfOpen: true}, c => {
	c.on('error', () => {}).on('end', () => c.end('goodbye')).pipe(c, {end: false})
}).listen(port, host, listening))
Promise.all([echo(4004, '127.0.0.1'), echo(4006, '::1')]).then(() => require('fs').writeFileSync('/tmp/listening', ''))`

func TestForward(t *testing.T) {
	live.Quick(t)
	if _, err := os.Stat("/proc/sys/net/ipv6"); err != nil {
		live.Skip(t, "this kernel has no IPv6")
	}
	h := newHeld(t, live.Files{"package.json": "{}"})
	_, err := h.StartJob(t.Context(), box.Command{Argv: []string{"node", "-e", echoServers}})
	live.Check(t, err)
	h.sh(t, "timeout 200 sh -c 'until [ -e /tmp/listening ]; do sleep 0.05; done'")

	p := h.e.Start("forward", h.ID, "0:4004", "0:4006", "0:4000")
	p.Await("three ports", func() bool { return strings.Count(p.Stdout(), "\n") == 3 })
	addresses := make(map[int]string)
	for line := range strings.Lines(p.Stdout()) {
		var ports struct{ Local, Port int }
		live.Check(t, json.Unmarshal([]byte(line), &ports))
		addresses[ports.Port] = "127.0.0.1:" + strconv.Itoa(ports.Local)
	}
	exchange := func(port int, data []byte) []byte {
		conn, err := net.Dial("tcp", addresses[port])
		live.Check(t, err)
		defer conn.Close()
		go func() {
			_, _ = conn.Write(data)
			_ = conn.(*net.TCPConn).CloseWrite()
		}()
		back, _ := io.ReadAll(conn) // a short one differs
		return back
	}
	equal(t, "from a port with no server", len(exchange(4000, nil)), 0)
	p.AwaitOutput("port 4000")
	data := make([]byte, 8<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for _, port := range []int{4004, 4006} {
		equal(t, "the echo of port "+strconv.Itoa(port), bytes.Equal(exchange(port, data), append(data, "goodbye"...)), true)
	}

	h.e.Must("stop", h.ID)
	exchange(4004, nil)
	equal(t, "running after a connection", h.e.Docker("inspect", "--format", "{{.State.Running}}", h.made.ContainerID),
		"false")
	p.Signal(syscall.SIGINT)
	p.Wait()
}
