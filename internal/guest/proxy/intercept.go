package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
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
	certificate, err := st.authority.vouchFor(target.Host)
	if err != nil {
		fail(w, target, err)
		return
	}
	client, in, err := establish(w)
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
	handler := withSecrets(transport, target, st.secretsFor(target))
	var conn net.Conn = readerConn{client, in}
	if len(logins) > 0 {
		handler = s.withLogins(transport, target, logins)
	}
	if len(logins) == 0 || logins[0].TLS { // some clients send plain HTTP through a tunnel too
		conn = tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12})
	}
	inner := &http.Server{
		Handler: handler, ErrorLog: discard,
		MaxHeaderBytes: s.limits.headerBytes, ReadHeaderTimeout: s.limits.header, IdleTimeout: s.limits.header,
	}
	_ = inner.Serve(wire.Only(conn, ctx.Done())) // it ends when the client's connection does
}

// withSecrets sends every request to target, whatever host it names.
func withSecrets(transport http.RoundTripper, target network.Endpoint, secrets []Secret) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		swap := newSwap(secrets)
		(&httputil.ReverseProxy{
			Rewrite: func(r *httputil.ProxyRequest) {
				r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = "https", target.String(), r.In.URL.RawQuery
				r.Out.Host = strings.TrimSuffix(target.String(), ":443")
				// A reply must be plain text that we can search, and no stream of another protocol.
				r.Out.Header.Set("Accept-Encoding", "identity")
				r.Out.Header.Del("Upgrade")
				r.Out.Header.Del("Connection")
				swap.reveal(r.Out.Header)
			},
			ModifyResponse: swap.conceal,
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
				fail(w, target, errors.New(swap.hide(err.Error())))
			},
			Transport: transport, FlushInterval: -1, ErrorLog: discard,
		}).ServeHTTP(finalOnly{w}, r)
	})
}

// finalOnly drops informational replies, whose headers nothing has searched.
type finalOnly struct{ http.ResponseWriter }

func (w finalOnly) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w finalOnly) WriteHeader(code int) {
	if code >= http.StatusOK {
		w.ResponseWriter.WriteHeader(code)
	}
}

// A readerConn is a connection of which some has been read ahead.
type readerConn struct {
	net.Conn
	in io.Reader
}

func (c readerConn) Read(p []byte) (int, error) { return c.in.Read(p) }
