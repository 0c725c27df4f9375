package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/network"
)

const (
	// Behind a proxy, a resolver may know no outside name, and be slow to say so.
	chainedLookupTimeout = 3 * time.Second
	chainTimeout         = 30 * time.Second
)

// Upstream is the user's own proxy, as HTTP_PROXY, HTTPS_PROXY and NO_PROXY give it.
// net/http cannot choose for us: it reads those once, before we have been told them.
type Upstream struct{ HTTP, HTTPS, Except string }

// via returns the proxy for a connection, or nil. ssh never goes through one.
func (u Upstream) via(target network.Endpoint, tunnel bool) (*url.URL, error) {
	const sshPort = 22
	address := u.HTTP
	if tunnel {
		address = u.HTTPS
	}
	exceptions := strings.Fields(strings.ToLower(strings.ReplaceAll(u.Except, ",", " ")))
	excepted := slices.ContainsFunc(exceptions, func(entry string) bool { return excepts(entry, target) })
	if address == "" || target.Port == sshPort || excepted {
		return nil, nil
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	via, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("your proxy's address is not a URL") // err would quote it
	}
	return via, nil
}

// excepts reports whether an entry of NO_PROXY covers target.
func excepts(entry string, target network.Endpoint) bool {
	if within, err := netip.ParsePrefix(entry); err == nil {
		addr, _ := netip.ParseAddr(target.Host) // no range contains a name
		return within.Contains(addr)
	}
	if host, port, err := net.SplitHostPort(entry); err == nil && port == fmt.Sprint(target.Port) {
		entry = host
	}
	return entry == "*" || strings.HasSuffix("."+target.Host, "."+strings.TrimLeft(entry, "*."))
}

// chain connects through the user's own proxy, if the policy allows it.
func (g *gate) chain(
	ctx context.Context, target network.Endpoint, via *url.URL, st stock, tunnel bool,
) (net.Conn, error) {
	looking, cancel := context.WithTimeout(ctx, chainedLookupTimeout)
	defer cancel()
	_, err := g.addresses(looking, target)
	if err != nil && !errors.As(err, new(*refusal)) {
		err = g.admitUnresolved(ctx, target, via, st)
	}
	if err != nil {
		return nil, err
	}
	if tunnel {
		return g.tunnelThrough(ctx, target, via, st)
	}
	return g.dialProxy(ctx, via, st.roots)
}

// admitUnresolved is the policy for a name that only the user's proxy can resolve, as it may to a private
// address. A rule must name it, or its server must have a certificate for it, which a private one would not.
func (g *gate) admitUnresolved(ctx context.Context, target network.Endpoint, via *url.URL, st stock) error {
	const httpsPort = 443
	switch {
	case g.allows(target):
		return nil
	case slices.Contains([]string{"", ".internal", ".local", ".localhost"}, path.Ext(target.Host)):
		return &refusal{reason: "its name is not public", advice: guardAdvice(target)}
	case target.Port != httpsPort:
		return &refusal{reason: "only your proxy knows its address, and it is not https", advice: guardAdvice(target)}
	}
	conn, err := g.tunnelThrough(ctx, target, via, st)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(chainTimeout))
	config := &tls.Config{ServerName: target.Host, RootCAs: st.roots, MinVersion: tls.VersionTLS12}
	if tls.Client(conn, config).HandshakeContext(ctx) != nil {
		const reason = "only your proxy knows its address, and no certificate that you trust vouches for it"
		return &refusal{reason: reason, advice: guardAdvice(target)}
	}
	return nil
}

func (g *gate) tunnelThrough(ctx context.Context, target network.Endpoint, via *url.URL, st stock) (net.Conn, error) {
	conn, err := g.dialProxy(ctx, via, st.roots)
	if err != nil {
		return nil, err
	}
	if err := openTunnel(conn, via, target); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("through your proxy: %w", err)
	}
	return conn, nil
}

// dialProxy connects to the user's proxy. Its errors hold no password.
func (g *gate) dialProxy(ctx context.Context, via *url.URL, roots *x509.CertPool) (net.Conn, error) {
	port, known := map[string]string{"http": "80", "https": "443"}[via.Scheme]
	if !known {
		return nil, fmt.Errorf("your proxy speaks %s, and only an http or https one can be chained to", via.Scheme)
	}
	ctx, cancel := context.WithTimeout(ctx, chainTimeout)
	defer cancel()
	conn, err := g.dial(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), port)))
	if err != nil {
		return nil, fmt.Errorf("your proxy: %w", err)
	}
	if via.Scheme == "https" {
		return tls.Client(conn, &tls.Config{ServerName: via.Hostname(), RootCAs: roots, MinVersion: tls.VersionTLS12}), nil
	}
	return conn, nil
}

// openTunnel asks the proxy at the other end of conn to join it to target.
func openTunnel(conn net.Conn, via *url.URL, target network.Endpoint) error {
	_ = conn.SetDeadline(time.Now().Add(chainTimeout))
	ask := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target.String()}, Host: target.String()}
	if password, _ := via.User.Password(); via.User != nil {
		login := base64.StdEncoding.EncodeToString([]byte(via.User.Username() + ":" + password))
		ask.Header = http.Header{"Proxy-Authorization": {"Basic " + login}}
	}
	if err := ask.Write(conn); err != nil {
		return err
	}
	// A byte at a time, so that nothing of the tunnel is read ahead.
	head := bufio.NewReader(byteReader{io.LimitReader(conn, 64<<10)})
	reply, err := http.ReadResponse(head, ask) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return err
	}
	if reply.StatusCode == http.StatusProxyAuthRequired {
		return errors.New("the proxy refused the user and password in its address")
	}
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("the proxy answered %d %s", reply.StatusCode, strings.ToLower(http.StatusText(reply.StatusCode)))
	}
	return conn.SetDeadline(time.Time{})
}

type byteReader struct{ io.Reader }

func (r byteReader) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }
