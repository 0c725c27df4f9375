package proxy

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/network"
)

func webOrigin(t *testing.T) string {
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			w.Header().Set("Location", "http://other.test/")
			w.WriteHeader(http.StatusFound)
			return
		}
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s %s%s", r.Host, r.RequestURI, body, r.Header.Get("Proxy-Authorization"))
	}))
	t.Cleanup(origin.Close)
	return origin.Listener.Addr().String()
}

func TestDeniedNameIsLoggedAndNeverResolved(t *testing.T) {
	r := newRig(t, "pkg.test:443").start(rawOrigin(t, echo))
	for _, target := range []string{"pkg.test:8443", "xpkg.test:443", "other.test:443", "other.test:443"} {
		contains(t, send(t, r.address, connect(target)).reply(), "403 ", "--allow "+target+"\n")
	}
	contains(t, send(t, r.address, get("http://pkg.test/")).reply(), "403 ", "--allow pkg.test:80\n")
	equal(t, r.calls(), "[] []")

	for _, target := range []string{"pkg.test:443", "PKG.TEST.:443"} {
		equal(t, send(t, r.address, connect(target)).reply(), "200 ")
	}
	equal(t, r.logged(), "denied pkg.test:8443 x1, denied xpkg.test:443 x1, denied other.test:443 x2, denied "+
		"pkg.test:80 x1, allowed pkg.test:443 x2")
}

func TestEachPlainRequestOnAConnectionIsChecked(t *testing.T) {
	r := newRig(t, "pkg.test").start(webOrigin(t))
	c := send(t, r.address,
		"POST http://pkg.test/@a%2fb?x=1;y HTTP/1.1\r\nHost: forged.test\r\nProxy-Authorization: "+
			"no\r\nContent-Length: 4\r\n\r\nbody"+
			get("http://pkg.test/moved")+get("http://other.test/"))
	equal(t, c.reply(), "200 pkg.test /@a%2fb?x=1;y body")
	equal(t, c.reply(), "302 ")
	contains(t, c.reply(), "403 ")
	equal(t, r.logged(), "allowed pkg.test:80 x2, denied other.test:80 x1")
}

func TestClientMayCloseItsSendingSide(t *testing.T) {
	c := send(t, newRig(t, "pkg.test").start(webOrigin(t)).address, get("http://pkg.test/"))
	must(t, closeWrite(c.Conn))
	equal(t, c.reply(), "200 pkg.test / ")
}

var badRequests = []string{
	get("/"), get("https://pkg.test/"), get("ftp://pkg.test/"), get("http://127.1/"), get("http://pkg.test:0/"),
	connect("pkg.test"), connect("/"), connect("pkg.test:65979"), connect("[fe80::1%25eth0]:443"), "\x00\r\n\r\n",
}

func TestBadRequestGoesNowhere(t *testing.T) {
	r := newRig(t, "pkg.test").start("")
	for _, request := range badRequests {
		contains(t, send(t, r.address, request).reply(), "400 ")
	}
	equal(t, r.calls()+r.logged(), "[] []")
}

func TestUnreachableHostIsNoDenial(t *testing.T) {
	r := newRig(t, "pkg.test").start("")
	contains(t, send(t, r.address, connect("pkg.test:443")).reply(), "502 ", "is allowed but cannot be reached")
	equal(t, r.logged(), "failed pkg.test:443 x1")
}

func TestNothingPassesUnlogged(t *testing.T) {
	r := newRig(t, "pkg.test").start(rawOrigin(t, echo))
	must(t, os.Mkdir(r.journal.path+".next", 0o700))
	contains(t, send(t, r.address, connect("pkg.test:443")).reply(), "502 ", "cannot write the egress log")
}

func TestHeaderSizeIsBounded(t *testing.T) {
	r := newRig(t, "pkg.test")
	r.limits.headerBytes = 1 << 10
	r.start("")
	contains(t, send(t, r.address, get("http://pkg.test/"+strings.Repeat("x", 8<<10))).reply(), "431 ")
}

func TestSilenceIsBounded(t *testing.T) {
	r := newRig(t, "pkg.test")
	r.limits.header = 50 * time.Millisecond
	send(t, r.start("").address, "CONNECT pkg").rest()

	r = newRig(t, "pkg.test")
	r.limits.idle = 50 * time.Millisecond
	r.start(rawOrigin(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }))
	send(t, r.address, connect("pkg.test:443")).rest()
	send(t, r.address, get("http://pkg.test/")).rest()
}

func TestConnectionsPastTheLimitWait(t *testing.T) {
	r := newRig(t, "pkg.test")
	r.limits.conns = 1
	r.start(rawOrigin(t, echo))
	first := send(t, r.address, connect("pkg.test:443"))
	equal(t, first.reply(), "200 ")
	second := send(t, r.address, connect("pkg.test:80"))
	for range 100 {
		_, _ = io.WriteString(first, "x")
		_, err := first.in.ReadByte()
		must(t, err)
	}
	equal(t, r.logged(), "allowed pkg.test:443 x1")
	must(t, first.Close())
	equal(t, second.reply(), "200 ")
}

// Whatever the request, only the allowed name is resolved and only its address dialled.
func FuzzRequest(f *testing.F) {
	for _, request := range slices.Concat(badRequests, []string{
		connect("PKG.test.:443"), connect("pkg.test:443@other.test:443"), get("http://pkg.test:443#@other.test/"),
	}) {
		f.Add(request)
	}
	r := newRig(f, "pkg.test:443")
	f.Fuzz(func(t *testing.T, text string) {
		request, err := http.ReadRequest(bufio.NewReader(strings.NewReader(text)))
		if err != nil {
			return
		}
		target, err := targetOf(request)
		if err != nil {
			return
		}
		r.resolved, r.dialled = nil, nil
		_, _ = r.gate.connect(t.Context(), target)
		want := "[] []"
		if host, _ := network.CanonicalHost(request.URL.Hostname()); host == pkg.Host && target.Port == pkg.Port {
			want = "[pkg.test.] [192.0.2.7:443]"
		}
		equal(t, r.calls(), want)
	})
}
