package proxy

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/network"
)

func TestALoginGoesOnlyWithReadsOfItsMirror(t *testing.T) {
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		login := r.Header.Get("Authorization")
		fmt.Fprintf(w, "[%s] [%s]", strings.ToLower(login), login)
	}))
	defer origin.Close()
	mirror := network.Endpoint{Host: "mirror.test", Port: 80}
	r := newGuard(t)
	r.stock = func() (stock, error) {
		authority, err := newAuthority()
		return stock{Authority: authority, Supplies: Supplies{Logins: []Login{
			{Endpoint: mirror, Path: "/npm", Basic: "ONE"}, {Endpoint: mirror, Path: "/pypi", Basic: "TWO"},
			{Endpoint: network.Endpoint{Host: "secure.test", Port: 443}, TLS: true, Basic: "THREE"},
		}}}, err
	}
	r.start(origin.Listener.Addr().String())
	with := func(login string) string {
		return "GET http://mirror.test/npm/a HTTP/1.1\r\nHost: x\r\nAuthorization: " + login + "\r\n\r\n"
	}
	const hidden = "] [Basic " + NoLogin + "]"
	for request, want := range map[string]string{
		get("http://mirror.test/npm/a"): "[basic one" + hidden, get("http://mirror.test/pypi/a"): "[basic two" + hidden,
		get("http://mirror.test/files/a"): "[basic one" + hidden, with(NoLogin): "[basic one" + hidden,
		with("own"):                    "[own] [own]",
		get("http://other.test/npm/a"): "[] []", get("http://mirror.test:81/npm/a"): "[] []",
		get("http://secure.test:443/"):                             "[] []",
		"PUT http://mirror.test/npm/a HTTP/1.1\r\nHost: x\r\n\r\n": "[] []",
	} {
		equal(t, send(t, r.address, request).reply(), "200 "+want)
	}
	tunnel := send(t, r.address, connect("mirror.test:80")+get("/pypi/a"))
	equal(t, tunnel.reply()+tunnel.reply(), "200 200 [basic two"+hidden)
}

func TestANameThatAVPNMadeUpIsDeniedAsSuch(t *testing.T) {
	r := newGuard(t)
	r.answers = []string{"198.19.0.7"}
	contains(t, send(t, r.start("").address, connect("any.test:443")).reply(), "403 ", MadeUpAddress)
	equal(t, r.calls(), "[any.test.] []")
}

func TestATokenInAMirrorsPathStaysWithTheGuard(t *testing.T) {
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, strings.ToLower(r.URL.Path), " ", r.URL.Path)
	}))
	defer origin.Close()
	r := newGuard(t)
	r.stock = func() (stock, error) {
		mirror := network.Endpoint{Host: "mirror.test", Port: 80}
		logins := []Login{{Endpoint: mirror, Path: "/" + NoLogin + "/npm", Token: "TOKEN"}}
		return stock{Supplies: Supplies{Logins: logins}}, nil
	}
	r.start(origin.Listener.Addr().String())
	for path, seen := range map[string]string{
		"/" + NoLogin + "/npm/a": "/token/npm/a", "/" + NoLogin + "/files/a": "/token/files/a",
		"/echo/" + NoLogin: "/echo/" + NoLogin,
	} {
		equal(t, send(t, r.address, get("http://mirror.test"+path)).reply(), "200 "+seen+" "+path)
	}
}

// guardWith gives the logins to mirror.test, and returns a function that sends it a request.
func guardWith(t *testing.T, serve http.HandlerFunc, logins ...Login) func(method, path, header string) string {
	origin := httptest.NewServer(serve)
	t.Cleanup(origin.Close)
	for i := range logins {
		logins[i].Endpoint = network.Endpoint{Host: "mirror.test", Port: 80}
	}
	r := newGuard(t)
	r.stock = func() (stock, error) { return stock{Supplies: Supplies{Logins: logins}}, nil }
	r.start(origin.Listener.Addr().String())
	return func(method, path, header string) string {
		request := method + " http://mirror.test" + path + " HTTP/1.1\r\nHost: x\r\n" + header + "\r\n\r\n"
		return send(t, r.address, request).reply()
	}
}

func TestNoRangeSplitsATokenInAText(t *testing.T) {
	ask := guardWith(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", r.URL.Query().Get("type"))
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader("at TOKEN"))
	}, Login{Path: "/" + NoLogin, Token: "TOKEN"})
	for _, kind := range []string{"text/html", "application/xml", "Application/JSON"} {
		equal(t, ask("GET", "/index?type="+kind, "Range: bytes=0-4"), "200 at "+NoLogin)
		contains(t, ask("GET", "/index/a.whl?type="+kind, "Range: bytes=0-4"), "502 ")
		contains(t, ask("GET", "/index/a.whl?type="+kind, "Range: bytes=0-4,5-6"), "502 ")
	}
	equal(t, ask("GET", "/a.whl?type=application/octet-stream", "Range: bytes=0-1"), "206 at")
}

func TestEachTokenOfAPathGoesInItsOwnPlace(t *testing.T) {
	ask := guardWith(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, strings.ToLower(r.URL.Path), " ", r.URL.Path)
	}, Login{Path: "/" + NoLogin + "/feed/" + NoLogin, Token: "ONE/TWO%3D"})
	path := "/" + NoLogin + "/feed/" + NoLogin + "/a"
	equal(t, ask("GET", path, "A: b"), "200 /one/feed/two=/a "+path)
	path = "/" + NoLogin + "/echo/" + NoLogin
	equal(t, ask("GET", path, "A: b"), "200 /one/echo/"+NoLogin+" "+path)
}

func TestAProjectsLoginGoesOnlyWithReadsThatHaveItsPlaceholder(t *testing.T) {
	ask := guardWith(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		login := r.Header.Get("Authorization")
		fmt.Fprintf(w, "%t %s", password == "SECRET" || login == "Bearer SECRET", login)
	}, Login{Placeholder: "held", Secret: "SECRET"})
	basic := "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("me:held"))
	equal(t, ask("GET", "/a", "Authorization: Bearer held"), "200 true Bearer "+NoLogin)
	equal(t, ask("GET", "/a", basic), "200 true Basic "+NoLogin)
	equal(t, ask("PUT", "/a", "Authorization: Bearer held"), "200 false Bearer held")
	equal(t, ask("GET", "/a", "A: b"), "200 false ")
}

func TestNeitherAnEarlyHintNorAnErrorRepeatsAToken(t *testing.T) {
	ask := guardWith(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/broken") {
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprint(conn, r.URL.Path, "\r\n\r\n")
			_ = conn.Close()
			return
		}
		w.Header().Set("Link", "<"+r.URL.Path+">; rel=preload")
		w.WriteHeader(http.StatusEarlyHints)
		fmt.Fprint(w, "index")
	}, Login{Path: "/" + NoLogin, Token: "TOKEN"})
	equal(t, ask("GET", "/"+NoLogin+"/a", "A: b"), "200 index")
	contains(t, ask("GET", "/"+NoLogin+"/broken", "A: b"), "502 ", "/"+NoLogin+"/broken")
}
