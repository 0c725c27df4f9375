package proxy

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"

	"github.com/sandbox/sandbox/internal/guest/wire"
	"github.com/sandbox/sandbox/network"
)

const (
	maxHello = 64 << 10

	// The types of TLS record. A server may skip others before the hello, so
	// each of them marks a stream as TLS.
	firstRecordType = 20
	lastRecordType  = 24

	// accessDenied is the fatal TLS alert of that name.
	accessDenied = "\x15\x03\x03\x00\x02\x02\x31"
)

// tunnel serves a CONNECT. The server's bytes flow at once, since in some
// protocols it speaks first; the client's wait until their opening is checked.
func (s *server) tunnel(w http.ResponseWriter, upstream net.Conn, target network.Endpoint) {
	client, err := establish(w)
	if err != nil {
		return
	}
	defer client.Close()
	join(client.Conn, upstream, func() error {
		hello, err := s.checkOpening(client.in, target)
		if err != nil {
			_, _ = io.WriteString(client, accessDenied)
			return err
		}
		_, err = io.Copy(upstream, io.MultiReader(bytes.NewReader(hello), client))
		return err
	})
}

// A tunnelEnd is a client's connection, of which some has been read ahead.
type tunnelEnd struct {
	net.Conn
	in *bufio.Reader
}

func (c tunnelEnd) Read(p []byte) (int, error) { return c.in.Read(p) }

// establish accepts a CONNECT.
func establish(w http.ResponseWriter) (tunnelEnd, error) {
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return tunnelEnd{}, err
	}
	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return tunnelEnd{}, errors.Join(err, client.Close())
	}
	early := io.LimitReader(buffered, int64(buffered.Reader.Buffered()))
	return tunnelEnd{client, bufio.NewReader(io.MultiReader(early, client))}, nil
}

// checkOpening refuses a TLS session for another name than the one allowed,
// which would reach any site that shares the address. It returns what it read.
func (s *server) checkOpening(in *bufio.Reader, target network.Endpoint) ([]byte, error) {
	if first, _ := in.Peek(1); len(first) == 0 || first[0] < firstRecordType || first[0] > lastRecordType {
		return nil, nil
	}
	var read bytes.Buffer
	name, ok := serverName(io.TeeReader(io.LimitReader(in, maxHello), &read))
	host, nameErr := network.CanonicalHost(name)
	_, addrErr := netip.ParseAddr(target.Host)
	var refused refusal
	switch {
	case !ok:
		refused.reason = "its TLS hello cannot be read"
	case host == target.Host, name == "" && addrErr == nil: // TLS names no addresses
		return read.Bytes(), nil
	case nameErr != nil:
		refused.reason = "its TLS hello names no valid server"
	default:
		refused.reason = "named by TLS in a tunnel to another host"
		target.Host = host
	}
	return nil, errors.Join(&refused, s.journal.record(target, &refused))
}

// serverName has crypto/tls read a client's hello, however it is fragmented,
// and then abandons the handshake.
func serverName(r io.Reader) (name string, ok bool) {
	_ = tls.Server(wire.Pipe(r, io.Discard, func() {}), &tls.Config{
		MinVersion: tls.VersionTLS12,
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			name, ok = hello.ServerName, true
			return nil, errors.ErrUnsupported
		},
	}).HandshakeContext(context.Background())
	return name, ok
}
