package proxy

import (
	"context"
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
	r.gate.guards, r.gate.own = true, []netip.Addr{netip.MustParseAddr("192.0.2.99")}
	return r
}

func TestAGuardPassesWhatIsPublicOrNamed(t *testing.T) {
	for _, c := range []struct{ target, answer, want string }{
		{"any.test:8443", public, "200 "}, {"mirror.test:443", "10.0.0.1", "200 "},
		{"mirror.test:22", "10.0.0.1", "403 "}, {"any.test:443", "10.0.0.1", "--install-allow any.test:443"},
		{"any.test:443", "::ffff:127.0.0.1", "403 "}, {"10.0.0.1:443", public, "403 "}, {"any.test:443", "192.0.2.99", "403 "},
	} {
		r := newGuard(t, "mirror.test")
		r.answers = []string{c.answer}
		contains(t, send(t, r.start(rawOrigin(t, echo)).address, connect(c.target)).reply(), c.want)
	}
}

func TestAChainedGuardLeavesOnlyOutsideNamesToTheUsersProxy(t *testing.T) {
	r := newGuard(t)
	r.gate.lookup = func(context.Context, string, string) ([]netip.Addr, error) {
		return nil, &net.DNSError{IsNotFound: true}
	}
	r.stock = func() (stock, error) {
		return stock{upstream: Upstream{HTTPS: "proxy.test"}}, nil
	}
	r.start(rawOrigin(t, func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 4096))
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\ngreeting")
	}))
	c := send(t, r.address, connect("outside.test:443"))
	equal(t, c.reply()+c.rest(), "200 greeting")
	for _, target := range []string{"intranet:443", "db.internal:443", "10.0.0.1:443"} {
		contains(t, send(t, r.address, connect(target)).reply(), "403 ")
	}
	equal(t, r.calls(), "[] [proxy.test:80]")
}

func TestNoProxyNamesTheHostsThatGoDirect(t *testing.T) {
	u := Upstream{HTTPS: "http://proxy.test", Except: "Corp.test, .lab.test,10.0.0.0/8,192.0.2.1,ports.test:8443"}
	for target, direct := range map[network.Endpoint]bool{
		{Host: "corp.test", Port: 443}: true, {Host: "a.corp.test", Port: 443}: true, {Host: "notcorp.test", Port: 443}: false,
		{Host: "a.lab.test", Port: 443}: true, {Host: "10.1.2.3", Port: 443}: true, {Host: "192.0.2.1", Port: 443}: true,
		{Host: "192.0.2.11", Port: 443}: false, {Host: "ports.test", Port: 8443}: true, {Host: "ports.test", Port: 443}: false,
		{Host: "other.test", Port: 22}: true,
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
		reply := &http.Response{Request: &http.Request{}, Header: http.Header{"Echo": {body}}, Body: io.NopCloser(iotest.HalfReader(iotest.OneByteReader(strings.NewReader(body))))}
		must(t, newSwap([]Secret{{Name: "T", Value: secret}}).conceal(reply))
		got, err := io.ReadAll(reply.Body)
		must(t, err)
		want := strings.ReplaceAll(body, secret, Placeholder("T"))
		equal(t, string(got)+" "+reply.Header.Get("Echo"), want+" "+want)
	}
}
