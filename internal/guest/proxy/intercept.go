package proxy

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/guest/wire"
	"github.com/sandbox/sandbox/network"
)

// intercept serves a CONNECT to a host that has secrets or logins. It ends the client's TLS
// here, and makes each request itself once the host's certificate has passed.
func (s *server) intercept(
	ctx context.Context, w http.ResponseWriter, upstream net.Conn, target network.Endpoint, st stock,
) {
	certificate, err := st.Authority.vouchFor(target.Host)
	if err != nil {
		fail(w, target, err)
		return
	}
	client, err := establish(w)
	if err != nil {
		return
	}
	defer client.Close()
	logins := st.loginsFor(target)
	unverified := slices.ContainsFunc(logins, func(l Login) bool { return l.Unverified })
	roots := st.roots
	if len(logins) > 0 && logins[0].Roots != "" {
		roots = roots.Clone()
		roots.AppendCertsFromPEM([]byte(logins[0].Roots))
	}
	first := make(chan net.Conn, 1)
	first <- upstream
	transport := &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			select {
			case conn := <-first:
				return conn, nil
			default:
				conn, _, err := s.open(ctx, target, st, true)
				return conn, err
			}
		},
		TLSClientConfig: &tls.Config{ //nolint:gosec // unverified only as the login's owner has asked
			RootCAs: roots, MinVersion: tls.VersionTLS12, InsecureSkipVerify: unverified,
		},
		TLSHandshakeTimeout: s.limits.header, DisableCompression: len(logins) == 0,
		MaxResponseHeaderBytes: int64(s.limits.headerBytes),
	}
	defer transport.CloseIdleConnections()
	var conn net.Conn = client
	scheme, usualPort := "http", ":80" // some clients send plain HTTP through a tunnel too
	if len(logins) == 0 || logins[0].TLS {
		conn = tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12})
		scheme, usualPort = "https", ":443"
	}
	handle := func(w http.ResponseWriter, r *http.Request) {
		// Every request goes to target, whatever host it names.
		r.URL.Scheme, r.URL.Host, r.Host = scheme, target.String(), strings.TrimSuffix(target.String(), usualPort)
		swap := loginSwap(logins, r)
		if len(logins) == 0 {
			swap = secretSwap(st.secretsFor(target))
		}
		if err := swap.forward(w, r, transport); err != nil {
			if len(logins) > 0 && r.Context().Err() == nil {
				_ = s.journal.record(target, err) // the client cannot tell a bad certificate from any other 502
			}
			fail(w, target, err)
		}
	}
	inner := &http.Server{
		Handler: http.HandlerFunc(handle), ErrorLog: discard,
		MaxHeaderBytes: s.limits.headerBytes, ReadHeaderTimeout: s.limits.header, IdleTimeout: s.limits.header,
	}
	_ = inner.Serve(wire.Only(conn, ctx.Done())) // it ends when the client's connection does
}
