package netconfig

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/sandbox/sandbox/internal/guest/proxy"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/network"
)

// A mirror is one address of a variable, with a secret in it.
type mirror struct {
	name, address string
	bare          string // without the login
	login, token  string
}

// pathToken matches what some registries take in a path in place of a login: an
// element of 16 or more letters and digits. It counts if it has both.
var pathToken = lazy.Regexp(`/([A-Za-z0-9]{16,})(?:/|$)`)

func tokenIn(address string) string {
	_, rest, _ := strings.Cut(address, hostAndPort(address))
	for _, match := range pathToken().FindAllStringSubmatch(rest, -1) {
		if token := match[1]; strings.ContainsFunc(token, unicode.IsDigit) && strings.ContainsFunc(token, unicode.IsLetter) {
			return token
		}
	}
	return ""
}

func (v variables) withSecrets() (mirrors []mirror) {
	for _, name := range slices.Sorted(maps.Keys(v)) {
		for _, address := range addresses(v[name]) {
			m := mirror{name: name, address: address, bare: address}
			if m.login, _ = splitAddress(address); m.login != "" {
				m.bare = strings.Replace(address, m.login+"@", "", 1)
			}
			if strings.Contains(address, "://") {
				m.token = tokenIn(m.bare)
			}
			if m.login+m.token != "" && !strings.HasSuffix(name, "_PROXY") {
				mirrors = append(mirrors, m)
			}
		}
	}
	return mirrors
}

// guarded is the address that an installer behind a guard gets.
func (m mirror) guarded() string {
	if m.token == "" {
		return m.bare
	}
	return strings.Replace(m.bare, "/"+m.token, "/"+proxy.NoLogin, 1)
}

// withoutLogins are the mirrors of a guarded helper.
func (v variables) withoutLogins() variables {
	all := variables{}
	maps.Copy(all, v)
	for _, m := range v.withSecrets() {
		all[m.name] = strings.Replace(all[m.name], m.address, m.guarded(), 1)
		if strings.HasPrefix(m.name, "CARGO_") { // Cargo will not download from such a registry without a token
			all[strings.TrimSuffix(m.name, "_INDEX")+"_TOKEN"] = proxy.NoLogin
			all["CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS"] = "cargo:token"
		}
	}
	return all
}

// Logins are the mirrors', for a guard to add.
func (a Config) Logins() (all []proxy.Login) {
	trusted := strings.Fields(a.mirrors["PIP_TRUSTED_HOST"])
	for _, m := range a.mirrors.withSecrets() {
		scheme, place, found := strings.Cut(m.guarded(), "://")
		if !found { // Go takes such an address for https
			scheme, place = "https", scheme
		}
		address, err := url.Parse("//" + place)
		if err != nil {
			continue
		}
		secure, port := !strings.HasSuffix(strings.ToLower(scheme), "http"), "80"
		if secure {
			port = "443"
		}
		endpoint, err := network.ParseEndpoint(net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), port)))
		one := proxy.Login{
			Endpoint: endpoint, TLS: secure, Path: strings.TrimRight(address.Path, "/"), Token: m.token,
			Unverified: slices.Contains(trusted, address.Hostname()) || slices.Contains(trusted, address.Host),
		}
		if m.login != "" {
			_, _, one.Basic = credentials(m.login)
		}
		if err == nil && !slices.Contains(all, one) {
			all = append(all, one)
		}
	}
	return all
}
