package netconfig

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/guest/proxy"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/network"
)

// A mirror is one address of a variable, with a secret in it.
type mirror struct {
	name, address string
	bare          string // without the login
	login         string
	tokens        []string
}

var (
	longElement = lazy.Regexp(`^(?:[\w=+~.-]|%[[:xdigit:]]{2}){16,}$`)
	longRun     = lazy.Regexp(`[[:alnum:]]{12,}`)
	uuid        = lazy.Regexp(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
)

// tokensIn finds what some registries take in a path in place of a login: a long element
// that has a UUID, or a long run of letters and digits with both.
func tokensIn(address string) []string {
	_, rest, _ := strings.Cut(address, hostAndPort(address))
	isMixed := func(run string) bool {
		return strings.ContainsAny(run, "0123456789") && strings.Trim(run, "0123456789") != ""
	}
	return slices.DeleteFunc(strings.Split(rest, "/"), func(element string) bool {
		isRandom := uuid().MatchString(element) || slices.ContainsFunc(longRun().FindAllString(element, -1), isMixed)
		return !isRandom || !longElement().MatchString(element)
	})
}

func (v variables) withSecrets() (mirrors []mirror) {
	for _, name := range slices.Sorted(maps.Keys(v)) {
		for _, address := range addresses(v[name]) {
			m := mirror{name: name, address: address, bare: address}
			if m.login, _ = splitAddress(address); m.login != "" {
				m.bare = strings.Replace(address, m.login+"@", "", 1)
			}
			if strings.Contains(address, "://") {
				m.tokens = tokensIn(m.bare)
			}
			if (m.login != "" || len(m.tokens) > 0) && !strings.HasSuffix(name, "_PROXY") {
				mirrors = append(mirrors, m)
			}
		}
	}
	return mirrors
}

// guarded is the address that an installer behind a guard gets.
func (m mirror) guarded() string {
	address := m.bare
	for _, token := range m.tokens {
		address = strings.Replace(address, "/"+token, "/"+proxy.NoLogin, 1)
	}
	return address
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

// loginAt is a login with no secret yet, for the server of an address.
func (a Config) loginAt(address string) (proxy.Login, error) {
	scheme, place, found := strings.Cut(address, "://")
	if !found { // Go takes such an address for https
		scheme, place = "https", scheme
	}
	parsed, err := url.Parse("//" + place)
	if err != nil {
		return proxy.Login{}, err
	}
	secure, port := !strings.HasSuffix(strings.ToLower(scheme), "http"), "80"
	if secure {
		port = "443"
	}
	endpoint, err := network.ParseEndpoint(net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), port)))
	trusted := strings.Fields(a.mirrors["PIP_TRUSTED_HOST"])
	return proxy.Login{
		Endpoint: endpoint, TLS: secure, Path: strings.TrimRight(parsed.Path, "/"),
		Unverified: slices.Contains(trusted, parsed.Hostname()) || slices.Contains(trusted, parsed.Host),
	}, err
}

// Logins are the mirrors' and then the project's, for a guard to add.
func (a Config) Logins() (all []proxy.Login) {
	for _, m := range a.mirrors.withSecrets() {
		one, err := a.loginAt(m.guarded())
		one.Token = strings.Join(m.tokens, "/")
		if m.login != "" {
			_, _, one.Basic = credentials(m.login)
		}
		if err == nil && !slices.Contains(all, one) {
			all = append(all, one)
		}
	}
	return append(all, a.projectLogins(all)...)
}
