package proxy

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/sandbox/sandbox/network"
)

// limits bound what the box can make the proxy hold.
type limits struct {
	conns       int // open at once; more wait their turn
	headerBytes int
	header      time.Duration // to send a request's header, or to begin the next request
	idle        time.Duration // with no byte in either direction
	abandoned   time.Duration // the same, for a client that has finished sending while others wait
}

var defaultLimits = limits{
	conns: 256, headerBytes: 64 << 10, header: 30 * time.Second, idle: 10 * time.Minute, abandoned: time.Second,
}

// A server answers CONNECT and plain HTTP proxy requests.
type server struct {
	gate    *gate
	journal *journal
	limits  limits
	stock   func() (stock, error) // nil for a proxy with no supplies
}

type (
	clientKey struct{}
	askerKey  struct{}
)

// askerOf returns the package that a request says it is for: an install script's
// proxy address has its name, in hex, for a password.
func askerOf(r *http.Request) string {
	login := http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}
	user, password, _ := login.BasicAuth()
	name, err := hex.DecodeString(password)
	if user != "package" || err != nil {
		return ""
	}
	return fmt.Sprintf("%.80s", name)
}

// discard silences net/http, whose complaints the box could multiply at will.
var discard = log.New(io.Discard, "", 0)

func (s *server) serve(listener net.Listener) error {
	front := &http.Server{
		Handler:           s,
		MaxHeaderBytes:    s.limits.headerBytes,
		ReadHeaderTimeout: s.limits.header,
		IdleTimeout:       s.limits.header,
		ErrorLog:          discard,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, clientKey{}, conn)
		},
	}
	return front.Serve(bound(listener, s.limits))
}

// ServeHTTP gives each request a connection of its own, and so its own check
// and its own record.
func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	target, err := targetOf(r)
	if err != nil {
		http.Error(w, "sandbox: bad proxy request: "+err.Error(), http.StatusBadRequest)
		return
	}
	// net/http cancels a request whose sender has merely finished writing.
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	defer cancel()
	client, _ := r.Context().Value(clientKey{}).(net.Conn)
	defer context.AfterFunc(whileOpen(client), cancel)()
	var st stock
	if s.stock != nil {
		if st, err = s.stock(); err != nil {
			http.Error(w, "sandbox: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
	}
	ctx = context.WithValue(ctx, askerKey{}, askerOf(r))
	logins := st.loginsFor(target)
	switch upstream, via, err := s.open(ctx, target, st, r.Method == http.MethodConnect); {
	case err != nil:
		fail(w, target, err)
	case r.Method != http.MethodConnect:
		// A login for https never goes out in the clear.
		logins = slices.DeleteFunc(logins, func(l Login) bool { return l.TLS })
		// net/http has put the URL's host in place of the Host header, so the server's other sites are out of reach.
		if err := loginSwap(logins, r).forward(w, r.WithContext(ctx), s.over(upstream, via, len(logins) > 0)); err != nil {
			fail(w, target, err)
		}
	case len(st.secretsFor(target))+len(logins) > 0:
		s.intercept(ctx, w, upstream, target, st)
	default:
		s.tunnel(w, upstream, target)
	}
}

// over is the transport for one plain request on upstream.
func (s *server) over(upstream net.Conn, via *url.URL, unpack bool) *http.Transport {
	if via != nil {
		via = &url.URL{Scheme: "http", Host: via.Host, User: via.User} // upstream has its TLS already
	}
	return &http.Transport{
		Proxy:                  http.ProxyURL(via),
		DialContext:            func(context.Context, string, string) (net.Conn, error) { return upstream, nil },
		DisableKeepAlives:      true,
		DisableCompression:     !unpack,
		MaxResponseHeaderBytes: int64(s.limits.headerBytes),
	}
}

func targetOf(r *http.Request) (network.Endpoint, error) {
	switch {
	case r.Method == http.MethodConnect:
		return network.ParseEndpoint(r.URL.Host)
	case r.URL.Scheme == "http":
		return network.ParseEndpoint(net.JoinHostPort(r.URL.Hostname(), cmp.Or(r.URL.Port(), "80")))
	}
	return network.Endpoint{}, errors.New("send an absolute http:// URL, or use CONNECT for https and all else")
}

// open connects to target, until ctx ends, if the policy allows it. The log has
// the outcome before the client does, and nothing passes that could not be logged.
// With via and no tunnel, the connection is one to the user's proxy.
func (s *server) open(
	ctx context.Context, target network.Endpoint, st stock, tunnel bool,
) (conn net.Conn, via *url.URL, err error) {
	if via, err = st.Upstream.via(target, tunnel); via != nil {
		conn, err = s.gate.chain(ctx, target, via, st, tunnel)
	} else if err == nil {
		conn, err = s.gate.connect(ctx, target)
	}
	asker, _ := ctx.Value(askerKey{}).(string)
	if logErr := s.journal.record(target, err, asker); logErr != nil && err == nil {
		_ = conn.Close()
		return nil, nil, fmt.Errorf("cannot write the egress log: %w", logErr)
	}
	if err != nil {
		return nil, nil, err
	}
	watched := watch(conn, s.limits.idle)
	context.AfterFunc(ctx, func() { _ = watched.Close() })
	return watched, via, nil
}

func fail(w http.ResponseWriter, target network.Endpoint, err error) {
	w.Header().Set("Connection", "close")
	var refused *refusal
	if errors.As(err, &refused) {
		http.Error(w, fmt.Sprintf("sandbox: %s is denied: %s.\n%s", target, refused.reason, refused.advice),
			http.StatusForbidden)
		return
	}
	http.Error(w, fmt.Sprintf("sandbox: %s is allowed but cannot be reached: %v", target, err), http.StatusBadGateway)
}
