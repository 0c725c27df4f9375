package proxy

import (
	"cmp"
	"crypto/x509"
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/sandbox/sandbox/network"
)

// Files in the state folder, which the box can read.
const (
	// BundlePath holds the certificates that a box with secrets, or a helper with logins, must trust.
	BundlePath = StateDir + "/ca-bundle.pem"
	// RootsPath holds the Roots that were first supplied.
	RootsPath = StateDir + "/roots.pem"
)

// suppliesPath is in the sidecar's own memory: no box sees it, and a stop erases it.
const suppliesPath = "/tmp/supplies"

// Supplies are what a proxy is told over its standard input, each time that it
// starts, because they may be in no argument list and no variable.
type Supplies struct {
	Upstream Upstream
	Roots    string // PEM: who may vouch for a server
	Secrets  []Secret
	Logins   []Login
}

// Needed reports whether there is anything to supply.
func (s Supplies) Needed() bool { return s.Upstream != Upstream{} || len(s.Secrets)+len(s.Logins) > 0 }

// A Secret takes the place of its Placeholder in requests to the host that Rule names.
type Secret struct{ Name, Rule, Value string }

// Placeholder is what a box has in place of a secret.
func Placeholder(name string) string { return "sandbox-secret-" + name + "-placeholder" }

// A stock is Supplies, ready for use, and the file at suppliesPath. The zero value has nothing.
type stock struct {
	Supplies
	Authority authority
	roots     *x509.CertPool // of Roots
}

// supply stores what it reads for the server, and publishes the certificates.
func supply(in io.Reader) (err error) {
	var s stock
	if json.NewDecoder(in).Decode(&s.Supplies) != nil {
		return errors.New("the supplies are garbled") // the decoder's words could quote them
	}
	if s.Authority, err = newAuthority(); err != nil {
		return err
	}
	first, _ := os.ReadFile(RootsPath) // a later start may not know of --ca-file
	s.Roots = cmp.Or(string(first), s.Roots)
	stored, _ := json.Marshal(s) // plain data
	bundle := append(s.Authority.pem(), s.Roots...)
	return errors.Join(replace(RootsPath, []byte(s.Roots)), replace(BundlePath, bundle), replace(suppliesPath, stored))
}

// replace writes a file that is whole at every moment.
func replace(path string, data []byte) error {
	if err := os.WriteFile(path+".next", data, 0o644); err != nil { //nolint:gosec // the box reads the state folder
		return err
	}
	return os.Rename(path+".next", path)
}

var errNotSupplied = errors.New(
	"the proxy has not been given its settings; on the host, run `sandbox stop` and `sandbox start`")

// awaitStock returns a function that fails until the supplies are there.
func awaitStock() func() (stock, error) {
	var mu sync.Mutex
	var ready stock
	return func() (stock, error) {
		mu.Lock()
		defer mu.Unlock()
		if ready.roots != nil {
			return ready, nil
		}
		if data, err := os.ReadFile(suppliesPath); err != nil || json.Unmarshal(data, &ready) != nil {
			return stock{}, errNotSupplied
		}
		ready.roots = x509.NewCertPool()
		ready.roots.AppendCertsFromPEM([]byte(ready.Roots))
		return ready, nil
	}
}

func (s stock) secretsFor(target network.Endpoint) (secrets []Secret) {
	for _, secret := range s.Secrets {
		if rule, err := network.ParseRule(secret.Rule); err == nil && rule.Matches(target) {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}
