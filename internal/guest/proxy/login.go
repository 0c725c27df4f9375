package proxy

import (
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/network"
)

// A Login is a mirror's. The guard adds it to what an installer reads from the mirror's
// server, so that the installer never has it.
type Login struct {
	Endpoint network.Endpoint
	TLS      bool
	// Unverified is set where the user has told pip not to check the server's certificate.
	Unverified bool
	// Path chooses among the logins of one server. Downloads often lie outside it.
	Path  string
	Basic string // USER:PASSWORD, in base64
	// Token is a secret in the mirror's path, where the installer has NoLogin.
	Token string
}

// NoLogin stands for a token, and is the Authorization of a client that will not go without one.
const NoLogin = "added-by-the-guard"

func (s stock) loginsFor(target network.Endpoint) []Login {
	return slices.DeleteFunc(slices.Clone(s.logins), func(l Login) bool { return l.Endpoint != target })
}

// withLogin has p add one of a server's logins to r. It adds none to a request that
// could change something, such as a publish, or that has a login of its own.
func withLogin(p *httputil.ReverseProxy, r *http.Request, logins []Login) *httputil.ReverseProxy {
	own := r.Header.Get("Authorization")
	if len(logins) == 0 || r.Method != http.MethodGet && r.Method != http.MethodHead || own != "" && own != NoLogin {
		return p
	}
	fit := func(l Login) int {
		if strings.HasPrefix(r.URL.Path+"/", l.Path+"/") {
			return len(l.Path)
		}
		return -1
	}
	login, rewrite := slices.MaxFunc(logins, func(a, b Login) int { return fit(a) - fit(b) }), p.Rewrite
	p.Rewrite = func(r *httputil.ProxyRequest) {
		rewrite(r)
		if r.Out.Header.Del("Authorization"); login.Basic != "" {
			r.Out.Header.Set("Authorization", "Basic "+login.Basic)
		}
		// Only in its own place: elsewhere in a path, the mirror could be made to repeat it in some other form.
		if before, _, found := strings.Cut(login.Path, NoLogin); found && strings.HasPrefix(r.Out.URL.Path, before+NoLogin) {
			r.Out.URL.Path = strings.Replace(r.Out.URL.Path, NoLogin, login.Token, 1)
			r.Out.URL.RawPath = strings.Replace(r.Out.URL.RawPath, NoLogin, login.Token, 1)
		}
		if r.Out.Header.Get("Accept-Encoding") != "identity" {
			r.Out.Header.Del("Accept-Encoding") // the transport then asks for gzip, and unpacks it
		}
	}
	// An index links to its files by the token, and some pages print the caller's login.
	// A package passes as it is.
	secrets := new(swap)
	for _, secret := range []string{login.Basic, login.Token} {
		if secret != "" {
			secrets.hidden = append(secrets.hidden, [2]string{secret, NoLogin})
		}
	}
	p.ModifyResponse = func(reply *http.Response) error {
		kind := reply.Header.Get("Content-Type")
		isText := strings.HasPrefix(kind, "text/") || strings.Contains(kind, "json") || strings.Contains(kind, "html")
		if !isText || reply.Header.Get("Content-Encoding") != "" {
			secrets.hideHeader(reply.Header)
			return nil
		}
		return secrets.conceal(reply)
	}
	return p
}

// withLogins sends every request of a tunnel to target, whatever host it names.
func (s *server) withLogins(transport http.RoundTripper, target network.Endpoint, logins []Login) http.Handler {
	scheme, usualPort := "http", ":80"
	if logins[0].TLS {
		scheme, usualPort = "https", ":443"
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		withLogin(&httputil.ReverseProxy{
			Rewrite: func(r *httputil.ProxyRequest) {
				r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = scheme, target.String(), r.In.URL.RawQuery
				r.Out.Host = strings.TrimSuffix(target.String(), usualPort)
			},
			ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
				if r.Context().Err() == nil {
					_ = s.journal.record(target, err) // the client cannot tell a bad certificate from any other 502
				}
				fail(w, target, err)
			},
			Transport: transport, FlushInterval: -1, ErrorLog: discard,
		}, r, logins).ServeHTTP(w, r)
	})
}
