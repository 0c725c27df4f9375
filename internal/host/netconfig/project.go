package netconfig

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/guest/proxy"
)

// A Project is what a repository's own settings say of its registries. It is untrusted: it adds
// no host to those that a guard reaches, and has no say over a server that the user has a login for.
type Project struct {
	Logins []ProjectLogin
	Roots  string // PEM
	// Plain are the hosts, each with any port, that its settings reach by http.
	Plain []string
	// Defaults are the addresses of the registries that npm and Yarn use when none is set.
	Defaults []string
}

// A ProjectLogin is a secret, for which a guarded installer's files have the Placeholder.
type ProjectLogin struct {
	Placeholder, Secret string
	Spelling            string // the Secret as the file has it
	Pair                bool   // it has a user and a password
	// Registries are addresses, which may lack a scheme, NodeMirror or NodeDefault.
	Registries []string
	Unverified bool
}

const (
	// NodeMirror stands for the user's mirror, which takes the place of a project's default registry.
	NodeMirror = "npm_config_registry"
	// NodeDefault stands for the Project's Defaults.
	NodeDefault = "default"
)

// registriesOf counts the Defaults as one registry, as Yarn does.
func (p Project) registriesOf(l ProjectLogin) []string {
	isDefault := func(registry string) bool {
		isSame := func(address string) bool { return "//"+hostAndPort(address) == registry }
		return registry == NodeDefault || slices.ContainsFunc(p.Defaults, isSame)
	}
	if !slices.ContainsFunc(l.Registries, isDefault) {
		return l.Registries
	}
	return append(slices.DeleteFunc(slices.Clone(l.Registries), isDefault), p.Defaults...)
}

// WithProject is for the install of that project.
func (a Config) WithProject(p Project) Config {
	a.project = p
	return a
}

// secrets leaves out the short ones, which would mask ordinary words.
func (p Project) secrets() (all []string) {
	const shortest = 8
	for _, l := range p.Logins {
		user, password, _ := strings.Cut(l.Secret, ":")
		all = append(all, l.Secret, l.Spelling, cmp.Or(password, user))
	}
	return slices.DeleteFunc(all, func(secret string) bool { return len(secret) < shortest })
}

func (a Config) projectLogins(mirrors []proxy.Login) (all []proxy.Login) {
	for _, l := range a.project.Logins {
		var servers []string
		for _, registry := range a.project.registriesOf(l) {
			servers = append(servers, a.serversOf(registry)...)
		}
		for _, server := range servers {
			one, err := a.loginAt(server)
			if err != nil {
				continue
			}
			if i := slices.IndexFunc(mirrors, func(m proxy.Login) bool { return m.Endpoint == one.Endpoint }); i >= 0 {
				one.TLS, one.Unverified = mirrors[i].TLS, false
			} else {
				one.Roots, one.Unverified = a.project.Roots, one.Unverified || l.Unverified
			}
			one.Placeholder, one.Secret = l.Placeholder, l.Secret
			isSame := func(o proxy.Login) bool { return o.Endpoint == one.Endpoint && o.Placeholder == one.Placeholder }
			if !slices.ContainsFunc(all, isSame) {
				all = append(all, one)
			}
		}
	}
	return all
}

// serversOf takes a registry with no scheme for https, and for http if the project or the user reaches it so.
func (a Config) serversOf(registry string) []string {
	if registry == NodeMirror {
		registry = a.mirrors[NodeMirror]
	}
	place, lacksScheme := strings.CutPrefix(registry, "//")
	if !lacksScheme {
		return []string{registry}
	}
	host := hostAndPort(place)
	isPlain := func(address string) bool {
		return strings.HasPrefix(address, "http://") && strings.HasSuffix("@"+hostAndPort(address), "@"+host)
	}
	if slices.Contains(a.project.Plain, host) || slices.ContainsFunc(slices.Collect(maps.Values(a.mirrors)), isPlain) {
		return []string{"http://" + host, "https://" + host} // on one port, the first counts
	}
	return []string{"https://" + host}
}
