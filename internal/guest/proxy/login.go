package proxy

import (
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/network"
)

// A Login is a mirror's or a project's. The guard adds it to what an installer reads from its
// server, so that the installer never has it.
type Login struct {
	Endpoint network.Endpoint
	TLS      bool
	// Unverified is set where the user or the project has said not to check the server's certificate.
	Unverified bool
	Roots      string // PEM: who else may vouch for this server
	// Path chooses among the logins of one server. Downloads often lie outside it.
	Path  string
	Basic string // USER:PASSWORD, in base64
	// Token has the secrets in the mirror's path, joined by slashes. The installer has NoLogin for each.
	Token string
	// Secret is a project's own. It goes only in place of Placeholder, in a request's Authorization.
	Placeholder, Secret string
}

// NoLogin stands for a token, and is the Authorization of a client that will not go without one.
const NoLogin = "added-by-the-guard"

func (s stock) loginsFor(target network.Endpoint) []Login {
	return slices.DeleteFunc(slices.Clone(s.Logins), func(l Login) bool { return l.Endpoint != target })
}

// choose returns the login for a request, and the Authorization to send. It has none for a
// request that could change something, such as a publish, or that has a login of its own.
func choose(logins []Login, r *http.Request) (login Login, authorization string, found bool) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		return Login{}, "", false
	}
	own := r.Header.Get("Authorization")
	scheme, given, _ := strings.Cut(own, " ")
	decoded, _ := base64.StdEncoding.DecodeString(given)
	var mirrors []Login
	for _, l := range logins {
		switch {
		case l.Placeholder == "":
			mirrors = append(mirrors, l)
		case given == l.Placeholder:
			return l, scheme + " " + l.Secret, true
		case strings.Contains(string(decoded), l.Placeholder):
			filled := strings.Replace(string(decoded), l.Placeholder, l.Secret, 1)
			return l, scheme + " " + base64.StdEncoding.EncodeToString([]byte(filled)), true
		}
	}
	if len(mirrors) == 0 || own != "" && own != NoLogin {
		return Login{}, "", false
	}
	fit := func(l Login) int {
		if strings.HasPrefix(r.URL.Path+"/", l.Path+"/") {
			return len(l.Path)
		}
		return -1
	}
	if login = slices.MaxFunc(mirrors, func(a, b Login) int { return fit(a) - fit(b) }); login.Basic != "" {
		authorization = "Basic " + login.Basic
	}
	return login, authorization, true
}

// tokens are those of the mirror's path, with no escapes.
func (l Login) tokens() (all []string) {
	for token := range strings.SplitSeq(l.Token, "/") {
		if plain, err := url.PathUnescape(token); err == nil && plain != "" {
			all = append(all, plain)
		}
	}
	return all
}

// fillPath puts each token only in its own place: elsewhere in a path, the mirror
// could be made to repeat it in some other form.
func (l Login) fillPath(address *url.URL) {
	asked, rest, place := address.Path, l.Path, ""
	for _, token := range l.tokens() {
		before, after, _ := strings.Cut(rest, NoLogin)
		if rest, place = after, place+before+NoLogin; !strings.HasPrefix(asked, place) {
			return
		}
		address.Path = strings.Replace(address.Path, NoLogin, token, 1)
		address.RawPath = strings.Replace(address.RawPath, NoLogin, url.PathEscape(token), 1)
	}
}

// loginSwap adds one of a server's logins to r, if one is for it.
func loginSwap(logins []Login, r *http.Request) *swap {
	s := new(swap)
	login, authorization, found := choose(logins, r)
	if !found {
		return s
	}
	s.put = func(r *http.Request) {
		if r.Header.Del("Authorization"); authorization != "" {
			r.Header.Set("Authorization", authorization)
		}
		login.fillPath(r.URL)
		if !slices.Equal(r.Header.Values("Accept-Encoding"), []string{"identity"}) {
			r.Header.Del("Accept-Encoding") // the transport then asks for gzip, and unpacks it
		}
		// Two parts of a text could each hold half of a secret. Only a wheel is read in parts.
		if !strings.HasSuffix(r.URL.Path, ".whl") {
			r.Header.Del("Range")
		}
	}
	// An index links to its files by the token, and some pages print the caller's login.
	// A package passes as it is.
	if _, sent, _ := strings.Cut(authorization, " "); sent != "" {
		s.hidden = [][2]string{{sent, NoLogin}}
	}
	for _, token := range login.tokens() {
		s.hidden = append(s.hidden, [2]string{token, NoLogin}, [2]string{url.QueryEscape(token), NoLogin})
	}
	s.takeOut = func(reply *http.Response) error {
		if !isText(reply.Header) {
			s.hideHeader(reply.Header)
			return nil
		}
		if reply.StatusCode == http.StatusPartialContent {
			return errors.New("its reply is a part of a text, so it cannot be searched for the login")
		}
		reply.Header.Del("Accept-Ranges")
		return s.conceal(reply)
	}
	return s
}

// isText counts a reply of several ranges, whose own type is not in the header.
func isText(header http.Header) bool {
	kind := strings.ToLower(header.Get("Content-Type"))
	has := func(part string) bool { return strings.Contains(kind, part) }
	return header.Get("Content-Encoding") == "" &&
		slices.ContainsFunc([]string{"text/", "json", "html", "xml", "multipart/"}, has)
}
