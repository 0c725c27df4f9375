package proxy

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"strings"
	"testing"
)

// hello returns the first record that a TLS client sends to name.
func hello(t testing.TB, name string) string {
	t.Helper()
	ours, theirs := net.Pipe()
	defer ours.Close()
	go func() { _ = tls.Client(theirs, &tls.Config{ServerName: name}).Handshake() }()
	record := make([]byte, maxHello)
	n, err := ours.Read(record)
	must(t, err)
	return string(record[:n])
}

// fragment puts each byte of a record's content in a record of its own.
func fragment(record string) string {
	var split strings.Builder
	for _, b := range []byte(record[5:]) {
		split.WriteString(record[:3] + "\x00\x01")
		split.WriteByte(b)
	}
	return split.String()
}

func TestTunnelChecksTheServerName(t *testing.T) {
	const warning = "\x15\x03\x01\x00\x02\x01\x5a"
	for name, c := range map[string]struct{ target, opening, denied string }{
		"same name":               {"pkg.test", hello(t, "PKG.test"), ""},
		"same name, in fragments": {"pkg.test", fragment(hello(t, "pkg.test")), ""},
		"an address has no name":  {public, hello(t, public), ""},
		"not TLS":                 {"pkg.test", "SSH-2.0-client\r\n", ""},
		"another name":            {"pkg.test", hello(t, "other.test"), "other.test"},
		"another, in fragments":   {"pkg.test", fragment(hello(t, "other.test")), "other.test"},
		"another, after an alert": {"pkg.test", warning + hello(t, "other.test"), "other.test"},
		"a name for an address":   {public, hello(t, "other.test"), "other.test"},
		"no name":                 {"pkg.test", hello(t, public), "pkg.test"},
		"a name that is no host":  {"pkg.test", hello(t, "\x1b[2J"), "pkg.test"},
		"half a hello":            {"pkg.test", hello(t, "pkg.test")[:40], "pkg.test"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "pkg.test", public).start(rawOrigin(t, echo))
			// The opening comes with the request, before the proxy has answered.
			conn := send(t, r.address, connect(c.target+":443")+c.opening)
			must(t, closeWrite(conn.Conn))
			equal(t, conn.reply(), "200 ")
			back, logged := c.opening, "allowed "+c.target+":443 x1"
			if c.denied != "" {
				back, logged = accessDenied, logged+", denied "+c.denied+":443 x1"
			}
			equal(t, conn.rest(), back)
			equal(t, r.logged(), logged)
		})
	}
}

func TestServerMaySpeakFirst(t *testing.T) {
	r := newRig(t, "pkg.test:22").start(rawOrigin(t, func(conn net.Conn) { _, _ = io.WriteString(conn, "banner") }))
	c := send(t, r.address, connect("pkg.test:22"))
	equal(t, c.reply()+c.rest(), "200 banner")
}

func FuzzServerName(f *testing.F) {
	f.Add([]byte(hello(f, "pkg.test")))
	f.Fuzz(func(t *testing.T, opening []byte) {
		if name, ok := serverName(bytes.NewReader(opening)); !ok && name != "" || len(name) > len(opening) {
			t.Fatalf("got %q, %v", name, ok)
		}
	})
}
