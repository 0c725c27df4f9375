package proxy

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
)

// A swap puts secrets into one request, and takes them out of its reply. The zero value changes neither.
type swap struct {
	put     func(*http.Request)
	takeOut func(*http.Response) error
	// hidden are the spellings to take out, each with what the box sees instead.
	hidden [][2]string
}

// forward sends r to the host of its URL, and the reply to w. An error is the caller's to answer.
func (s *swap) forward(w http.ResponseWriter, r *http.Request, transport http.RoundTripper) (err error) {
	if s.put != nil {
		w = finalOnly{w}
	}
	(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.RawQuery = r.In.URL.RawQuery // the default drops parameters that it cannot parse
			if s.put != nil {
				s.put(r.Out)
			}
		},
		ModifyResponse: s.takeOut,
		ErrorHandler:   func(_ http.ResponseWriter, _ *http.Request, failure error) { err = failure },
		Transport:      transport, FlushInterval: -1, ErrorLog: discard,
	}).ServeHTTP(w, r)
	if err != nil && s.hide(err.Error()) != err.Error() {
		return errors.New(s.hide(err.Error()))
	}
	return err
}

// finalOnly drops informational replies, whose headers nothing has searched.
type finalOnly struct{ http.ResponseWriter }

func (w finalOnly) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w finalOnly) WriteHeader(code int) {
	if code >= http.StatusOK {
		w.ResponseWriter.WriteHeader(code)
	}
}

func secretSwap(secrets []Secret) *swap {
	s := new(swap)
	s.takeOut = s.conceal
	s.put = func(r *http.Request) {
		// A reply must be plain text that we can search, and no stream of another protocol.
		r.Header.Set("Accept-Encoding", "identity")
		r.Header.Del("Upgrade")
		r.Header.Del("Connection")
		s.reveal(r.Header, secrets)
	}
	for _, secret := range secrets {
		shown := Placeholder(secret.Name)
		s.hidden = append(s.hidden, [2]string{secret.Value, shown}, [2]string{url.QueryEscape(secret.Value), shown})
	}
	return s
}

// reveal replaces the placeholders in a request's header, within Basic logins too.
func (s *swap) reveal(header http.Header, secrets []Secret) {
	fill := func(text string) string {
		for _, secret := range secrets {
			text = strings.ReplaceAll(text, Placeholder(secret.Name), secret.Value)
		}
		return text
	}
	for _, values := range header {
		for i, value := range values {
			values[i] = fill(value)
			scheme, encoded, _ := strings.Cut(value, " ")
			login, err := base64.StdEncoding.DecodeString(encoded)
			if filled := fill(string(login)); err == nil && strings.EqualFold(scheme, "Basic") && filled != string(login) {
				filled = base64.StdEncoding.EncodeToString([]byte(filled))
				values[i], s.hidden = scheme+" "+filled, append(s.hidden, [2]string{filled, encoded})
			}
		}
	}
}

func (s *swap) hide(text string) string {
	hidden, _ := s.hideIn([]byte(text), true)
	return string(hidden)
}

func (s *swap) hideHeader(header http.Header) {
	for _, values := range header {
		for i := range values {
			values[i] = s.hide(values[i])
		}
	}
}

// conceal keeps a host that echoes a request from handing the box the secret.
func (s *swap) conceal(reply *http.Response) error {
	encoding := reply.Header.Get("Content-Encoding")
	if encoding != "" && encoding != "identity" || reply.StatusCode == http.StatusSwitchingProtocols {
		return errors.New("its reply is compressed or is not HTTP, so it cannot be searched for the secret")
	}
	s.hideHeader(reply.Header)
	if reply.Request.Method != http.MethodHead {
		reply.Header.Del("Content-Length")
		reply.ContentLength = -1
	}
	reply.Trailer = nil
	reply.Body = &concealedBody{swap: s, ReadCloser: reply.Body, reply: reply}
	return nil
}

// hideIn returns data without the secrets. Unless it is the last of a stream, an
// end that could be the start of one is held back.
func (s *swap) hideIn(data []byte, last bool) (hidden, held []byte) {
scan:
	for len(data) > 0 {
		for _, pair := range s.hidden {
			secret := pair[0]
			n := min(len(secret), len(data))
			switch {
			case data[0] != secret[0] || string(data[:n]) != secret[:n]:
			case n == len(secret):
				hidden, data = append(hidden, pair[1]...), data[n:]
				continue scan
			case !last:
				return hidden, data
			}
		}
		hidden, data = append(hidden, data[0]), data[1:]
	}
	return hidden, nil
}

type concealedBody struct {
	io.ReadCloser
	swap        *swap
	reply       *http.Response
	ready, held []byte
	err         error
}

func (b *concealedBody) Read(p []byte) (int, error) {
	for len(b.ready) == 0 && b.err == nil {
		var n int
		n, b.err = b.ReadCloser.Read(p)
		b.ready, b.held = b.swap.hideIn(append(bytes.Clone(b.held), p[:n]...), errors.Is(b.err, io.EOF))
		b.reply.Trailer = nil // the end of the body fills it in
	}
	n := copy(p, b.ready)
	if b.ready = b.ready[n:]; len(b.ready) > 0 {
		return n, nil
	}
	return n, b.err
}
