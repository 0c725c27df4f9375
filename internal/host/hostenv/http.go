package hostenv

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// HTTPTransport returns a new transport that takes its proxy from this environment.
func (e Env) HTTPTransport() *http.Transport {
	either := func(name string) string { return cmp.Or(e.Get(name), e.Get(strings.ToLower(name))) }
	config := httpproxy.Config{
		HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY"),
	}
	proxyFor := config.ProxyFunc()
	return &http.Transport{
		Proxy:             func(req *http.Request) (*url.URL, error) { return proxyFor(req.URL) },
		ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute,
	}
}
