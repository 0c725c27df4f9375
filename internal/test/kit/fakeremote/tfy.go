package fakeremote

import (
	"net/http"
	"os/exec"
	"regexp"
	"testing"
)

var tfyID = regexp.MustCompile(`^acme\.[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)

// TFY is a fake of that service. Where the protocol is unconfirmed it takes
// the harder reading: a command is one argument, so at most 128 KiB, and a
// dropped request kills nothing.
type TFY struct {
	Server
	sandboxes map[string]*machine
}

// NewTFY starts a fake that ends with the test.
func NewTFY(t testing.TB) *TFY {
	t.Helper()
	f := &TFY{sandboxes: map[string]*machine{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /exec", f.exec)
	f.start(t, mux)
	return f
}

// Env is the environment that points the product at the fake.
func (f *TFY) Env() []string {
	return []string{"CA_SANDBOX_TFY_URL=" + f.URL, "CA_SANDBOX_TFY_TENANT=acme"}
}

func (f *TFY) exec(w http.ResponseWriter, r *http.Request) {
	var body struct {
		SandboxID string `json:"sandbox_id"`
		Command   string
		Env       map[string]string
		Timeout   float64
	}
	if err := decode(r, &body); err != nil || !tfyID.MatchString(body.SandboxID) || body.Timeout <= 0 {
		reply(w, http.StatusBadRequest, object{"error": "invalid request"})
		return
	}
	f.mu.Lock()
	if f.sandboxes[body.SandboxID] == nil {
		f.sandboxes[body.SandboxID] = f.newMachine()
	}
	wait := f.sandboxes[body.SandboxID].begin(exec.Command("/bin/sh", "-c", body.Command), body.Env, body.Timeout)
	f.mu.Unlock()
	code, output, late := wait()
	if late {
		reply(w, http.StatusOK, object{"success": false, "error": "timed out"})
		return
	}
	reply(w, http.StatusOK, object{"success": true, "response": object{"exitCode": code, "result": output}})
}
