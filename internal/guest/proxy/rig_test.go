package proxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandbox/sandbox/network"
)

const (
	patience = time.Minute
	public   = "192.0.2.7"
)

// A rig is a proxy whose resolver and dialer are the test's. Whatever address
// the proxy dials, it reaches origin, a loopback server of the test's own.
type rig struct {
	*server
	t       testing.TB
	address string
	origin  string
	answers []string // to every lookup

	mu       sync.Mutex
	resolved []string
	dialled  []string
}

func newRig(t testing.TB, rules ...string) *rig {
	t.Helper()
	parsed, err := network.ParseRules(rules)
	must(t, err)
	log, err := openJournal(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	r := &rig{t: t, answers: []string{public}}
	r.server = &server{gate: &gate{rules: parsed, lookup: r.lookup, dial: r.dial}, journal: log, limits: defaultLimits}
	return r
}

func (r *rig) lookup(_ context.Context, _, host string) (addrs []netip.Addr, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.resolved = append(r.resolved, host)
	for _, answer := range r.answers {
		addrs = append(addrs, netip.MustParseAddr(answer))
	}
	return addrs, nil
}

func (r *rig) dial(_ context.Context, _, address string) (net.Conn, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dialled = append(r.dialled, address)
	if r.origin == "" {
		return nil, errors.New("no origin")
	}
	return net.Dial("tcp", r.origin)
}

// calls returns the names resolved and the addresses dialled.
func (r *rig) calls() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return fmt.Sprint(r.resolved, r.dialled)
}

// start serves on loopback, with origin behind every address.
func (r *rig) start(origin string) *rig {
	listener := listen(r.t, "tcp", "127.0.0.1:0")
	r.origin, r.address = origin, listener.Addr().String()
	go func() { _ = r.serve(listener) }()
	return r
}

// logged returns the log on disk, as "verdict host:port xCOUNT" joined by commas.
func (r *rig) logged() string {
	r.t.Helper()
	file, err := os.Open(r.journal.path)
	must(r.t, err)
	defer file.Close()
	log, _, err := ReadLog(file)
	must(r.t, err)
	var rows []string
	for _, e := range log.Entries {
		rows = append(rows, fmt.Sprintf("%s %s:%d x%d", e.Verdict, e.Host, e.Port, e.Count))
	}
	return strings.Join(rows, ", ")
}

// A client is one raw connection to a proxy.
type client struct {
	net.Conn
	t  testing.TB
	in *bufio.Reader
}

func send(t testing.TB, address, text string) *client {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	_, err = io.WriteString(conn, text)
	must(t, err)
	return &client{Conn: conn, t: t, in: bufio.NewReader(conn)}
}

func connect(target string) string { return "CONNECT " + target + " HTTP/1.1\r\nHost: x\r\n\r\n" }
func get(url string) string        { return "GET " + url + " HTTP/1.1\r\nHost: forged.test\r\n\r\n" }

func (c *client) Read(p []byte) (int, error) { return c.in.Read(p) }

// reply returns the status code, a space and the body. A tunnel has no body.
func (c *client) reply() string {
	c.t.Helper()
	response, err := http.ReadResponse(c.in, nil) //nolint:bodyclose // closing would drain a tunnel
	must(c.t, err)
	if response.Status == "200 Connection established" {
		return "200 "
	}
	body, err := io.ReadAll(response.Body)
	must(c.t, err)
	return fmt.Sprintf("%d %s", response.StatusCode, body)
}

// rest reads until the proxy hangs up.
func (c *client) rest() string {
	c.t.Helper()
	rest, err := io.ReadAll(c)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatal("the connection stayed open")
	}
	return string(rest)
}

func listen(t testing.TB, kind, address string) net.Listener {
	t.Helper()
	listener, err := net.Listen(kind, address)
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// rawOrigin serves each connection with handle, and returns its address.
func rawOrigin(t testing.TB, handle func(net.Conn)) string {
	listener := listen(t, "tcp", "127.0.0.1:0")
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

func echo(conn net.Conn) { _, _ = io.Copy(conn, conn) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t testing.TB, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func contains(t testing.TB, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want it to hold %q", got, want)
		}
	}
}
