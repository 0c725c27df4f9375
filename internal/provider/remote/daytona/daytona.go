// Package daytona keeps sandboxes on Daytona, through its HTTP API. Our id is
// the sandbox's name there, so no state lives on this machine.
package daytona

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/provider/provision/files"
	"github.com/sandbox/sandbox/internal/provider/remote"
	"github.com/sandbox/sandbox/internal/sandbox"
)

const defaultURL = "https://app.daytona.io/api"

// Provider is a sandbox.Provider, Stopper, Lister and Filer.
type Provider struct {
	files.Over
	client    remote.Client
	api       string
	target    string   // the region
	probe     *url.URL // what an offline sandbox must fail to reach
	namespace string
	env       hostenv.Env
}

// New reads the service's standard variables from the environment, and never
// from a .env file: a checkout could use one to redirect the key.
func New(env hostenv.Env, namespace string) (*Provider, error) {
	client := remote.Client{Service: "Daytona", Header: http.Header{}, Transport: env.HTTPTransport()}
	p := &Provider{client: client, namespace: namespace, env: env}
	p.Over, p.target = remote.Files(p.Exec), p.getenv("DAYTONA_TARGET")
	if err := p.authorize(); err != nil {
		return nil, err
	}
	var err error
	if p.api, err = keyURL(cmp.Or(p.getenv("DAYTONA_API_URL"), p.getenv("DAYTONA_SERVER_URL"), defaultURL)); err != nil {
		return nil, sandbox.Usagef("DAYTONA_API_URL %v", err)
	}
	p.probe, err = remote.ParseURL(cmp.Or(p.getenv("CA_SANDBOX_DAYTONA_PROBE_URL"), p.api))
	if err != nil {
		return nil, sandbox.Usagef("CA_SANDBOX_DAYTONA_PROBE_URL %v", err)
	}
	return p, nil
}

func (p *Provider) getenv(name string) string { return strings.TrimSpace(p.env.Get(name)) }

func (p *Provider) authorize() error {
	key := p.getenv("DAYTONA_API_KEY")
	if organization := p.getenv("DAYTONA_ORGANIZATION_ID"); key == "" && organization != "" {
		key = p.getenv("DAYTONA_JWT_TOKEN")
		p.client.Header.Set("X-Daytona-Organization-ID", organization)
	}
	if key == "" {
		return sandbox.WithHint(sandbox.Usagef("DAYTONA_API_KEY is not set"),
			"export it, or both DAYTONA_JWT_TOKEN and DAYTONA_ORGANIZATION_ID; a .env file is never read")
	}
	if strings.ContainsFunc(key, func(c rune) bool { return c <= ' ' || c > '~' }) {
		return sandbox.Usagef("the Daytona key holds a character that no key has")
	}
	p.client.Secret = key
	p.client.Header.Set("Authorization", "Bearer "+key)
	return nil
}

// keyURL checks an address that the key is about to be sent to.
func keyURL(raw string) (string, error) {
	u, err := remote.ParseURL(raw)
	if err != nil {
		return "", err
	}
	if !remote.Private(u) {
		return "", errors.New("must use https: the key goes over plain http only to loopback")
	}
	return u.String(), nil
}

func (p *Provider) failed(r record) error {
	err := fmt.Errorf("the Daytona sandbox is in the state %s: %s", r.State, p.client.Excerpt(r.ErrorReason))
	return sandbox.WithHint(err, "recover it in Daytona's dashboard, or destroy it")
}
