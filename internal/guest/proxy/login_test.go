package proxy

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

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
		return stock{authority: authority, logins: []Login{
			{Endpoint: mirror, Path: "/npm", Basic: "ONE"}, {Endpoint: mirror, Path: "/pypi", Basic: "TWO"},
			{Endpoint: network.Endpoint{Host: "secure.test", Port: 443}, TLS: true, Basic: "THREE"},
		}}, err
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
		return stock{logins: []Login{{Endpoint: mirror, Path: "/" + NoLogin + "/npm", Token: "TOKEN"}}}, nil
	}
	r.start(origin.Listener.Addr().String())
	for path, seen := range map[string]string{
		"/" + NoLogin + "/npm/a": "/token/npm/a", "/" + NoLogin + "/files/a": "/token/files/a",
		"/echo/" + NoLogin: "/echo/" + NoLogin,
	} {
		equal(t, send(t, r.address, get("http://mirror.test"+path)).reply(), "200 "+seen+" "+path)
	}
}
