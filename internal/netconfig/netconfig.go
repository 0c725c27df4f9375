// Package netconfig gathers what a clone or an install needs to reach the network
// as the user does: a proxy, registry mirrors and CA certificates. They travel
// as shell text on a job's stdin, and so stay out of images and boxes.
package netconfig

import (
	_ "embed"
	"encoding/base64"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/hostenv"
	"github.com/sandbox/sandbox/internal/shell"
)

// Config is the user's way to the network. The zero value changes nothing.
type Config struct {
	env          hostenv.Env
	proxies      variables
	mirrors      variables
	certificates string // PEM
	notes        []string
}

// variables are environment variables by name. An empty one counts as unset.
type variables map[string]string

// FromEnv reads the usual variables, docker's client config, Go's env file and
// Cargo's config. caFile, if not empty, names more certificates to trust.
func FromEnv(env hostenv.Env, caFile string) (Config, error) {
	a := Config{env: env}
	a.readProxies()
	a.readMirrors()
	err := a.readCertificates(caFile)
	return a, err
}

//go:embed trust.sh
var trustScript string

// CloneScript is shell text that exports the proxy and the certificates. It
// writes files only to $CA_SANDBOX_TMP, or else to a new temporary folder.
func (a Config) CloneScript() string {
	script := a.proxies.exports()
	if a.certificates != "" {
		script += "ca_sandbox_certificates=" + shell.Quote(a.certificates) + "\n" + trustScript
	}
	return script
}

// InstallScript is CloneScript, and the mirrors too.
func (a Config) InstallScript() string { return a.CloneScript() + a.mirrors.exports() }

// TrustOnly keeps only the certificates, for a clone on another machine, to
// which this one's proxy and its password must not go.
func (a Config) TrustOnly() Config { return Config{certificates: a.certificates} }

// Notes tell of settings that were left out because a container cannot use them.
func (a Config) Notes() []string { return a.notes }

// Secrets are the credentials in the scripts, in each form that a log may show.
func (a Config) Secrets() []string {
	var secrets []string
	for _, vars := range []variables{a.proxies, a.mirrors} {
		for _, value := range vars {
			for _, address := range addresses(value) {
				secrets = append(secrets, secretsIn(address)...)
			}
		}
	}
	slices.Sort(secrets)
	return slices.Compact(secrets)
}

func secretsIn(address string) []string {
	login, _ := splitAddress(address)
	user, secret, hasPassword := strings.Cut(login, ":")
	if secret == "" {
		secret = user
	}
	if secret == "" {
		return nil
	}
	if !hasPassword {
		login += ":"
	}
	return []string{secret, unescape(secret), base64.StdEncoding.EncodeToString([]byte(unescape(login)))}
}

func unescape(s string) string {
	if decoded, err := url.PathUnescape(s); err == nil {
		return decoded
	}
	return s
}

func (v variables) exports() string {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(v)) {
		if v[name] != "" {
			b.WriteString(shell.Export(name + "=" + v[name]))
		}
	}
	return b.String()
}
