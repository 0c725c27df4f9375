package remote

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/sandbox/sandbox/internal/host/hostenv"
)

func TestTheProxyComesFromTheClientsOwnEnvironment(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.RequestURI)
	}))
	defer proxy.Close()
	client := Client{Service: "TFY", Transport: hostenv.Env{"http_proxy=" + proxy.URL}.HTTPTransport()}
	reply, err := client.Do(t.Context(), http.MethodGet, "http://service.test/exec", "", nil)
	if err != nil || string(reply) != "http://service.test/exec" {
		t.Errorf("got %q, %v", reply, err)
	}
}
