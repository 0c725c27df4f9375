package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sandbox/sandbox/network"
)

func newGuard(t *testing.T, rules ...string) *rig {
	r := newRig(t, rules...)
	r.gate.guards, r.gate.own = true, []netip.Prefix{netip.MustParsePrefix("192.0.2.97/29")}
	return r
}

func TestAGuardPassesWhatIsPublicOrNamed(t *testing.T) {
	for _, c := range []struct{ target, answer, want string }{
		{"any.test:8443", public, "200 "}, {"mirror.test:443", "10.0.0.1", "200 "},
		{"mirror.test:22", "10.0.0.1", "403 "}, {"any.test:443", "10.0.0.1", "--install-allow any.test:443"},
		{"any.test:443", "::ffff:127.0.0.1", "403 "}, {"10.0.0.1:443", public, "403 "},
		{"any.test:443", "192.0.2.99", "403 "}, {"any.test:443", "192.0.2.104", "200 "},
	} {
		r := newGuard(t, "mirror.test")
		r.answers = []string{c.answer}
		contains(t, send(t, r.start(rawOrigin(t, echo)).address, connect(c.target)).reply(), c.want)
	}
}

func TestAChainedGuardPassesAnUnknownNameOnlyWithACertificate(t *testing.T) {
	authority, err := newAuthority()
	must(t, err)
	certificate, err := authority.vouchFor("outside.test")
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority.pem())
	r := newGuard(t, "named.test")
	r.gate.lookup = func(context.Context, string, string) ([]netip.Addr, error) {
		return nil, &net.DNSError{IsNotFound: true}
	}
	r.stock = func() (stock, error) {
		return stock{Supplies: Supplies{Upstream: Upstream{HTTP: "proxy.test", HTTPS: "proxy.test"}}, roots: roots}, nil
	}
	r.start(rawOrigin(t, func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 4096))
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
		_, _ = io.WriteString(tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{certificate}}), "greeting")
	}))
	for _, request := range []string{
		connect("intranet:443"), connect("db.internal:443"), connect("10.0.0.1:443"),
		connect("outside.test:8080"), get("http://outside.test/"),
	} {
		contains(t, send(t, r.address, request).reply(), "403 ")
	}
	equal(t, r.calls(), "[] []")
	contains(t, send(t, r.address, connect("leads-inside.test:443")).reply(), "403 ", "no certificate")
	equal(t, send(t, r.address, connect("named.test:443")).reply(), "200 ")
	c := send(t, r.address, connect("outside.test:443"))
	equal(t, c.reply(), "200 ")
	greeting, _ := io.ReadAll(tls.Client(c, &tls.Config{ServerName: "outside.test", RootCAs: roots}))
	equal(t, string(greeting), "greeting")
}

func TestNoProxyNamesTheHostsThatGoDirect(t *testing.T) {
	u := Upstream{HTTPS: "http://proxy.test", Except: "Corp.test, .lab.test,10.0.0.0/8,192.0.2.1,ports.test:8443"}
	for target, direct := range map[network.Endpoint]bool{
		{Host: "corp.test", Port: 443}: true, {Host: "a.corp.test", Port: 443}: true,
		{Host: "notcorp.test", Port: 443}: false,
		{Host: "a.lab.test", Port: 443}:   true, {Host: "10.1.2.3", Port: 443}: true, {Host: "192.0.2.1", Port: 443}: true,
		{Host: "192.0.2.11", Port: 443}: false, {Host: "ports.test", Port: 8443}: true,
		{Host: "ports.test", Port: 443}: false,
		{Host: "other.test", Port: 22}:  true,
	} {
		if via, err := u.via(target, true); err != nil || (via == nil) != direct {
			t.Errorf("%v goes through %v (%v)", target, via, err)
		}
	}
}

func TestASecretIsHiddenHoweverAReplyIsCut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		word := func(n int) string {
			letters := make([]byte, n)
			for i := range letters {
				letters[i] = "XY"[random.IntN(2)]
			}
			return string(letters)
		}
		secret, body := word(1+random.IntN(5)), word(random.IntN(30))
		reply := &http.Response{Request: &http.Request{}, Header: http.Header{"Echo": {body}},
			Body: io.NopCloser(iotest.HalfReader(iotest.OneByteReader(strings.NewReader(body))))}
		must(t, secretSwap([]Secret{{Name: "T", Value: secret}}).conceal(reply))
		got, err := io.ReadAll(reply.Body)
		must(t, err)
		want := strings.ReplaceAll(body, secret, Placeholder("T"))
		equal(t, string(got)+" "+reply.Header.Get("Echo"), want+" "+want)
	}
}
