package netconfig

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/guest/proxy"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/network"
)

// eachLogin calls do for each mirror that has a login, with its address less that.
func (v variables) eachLogin(do func(name, address, bare, login string)) {
	for _, name := range slices.Sorted(maps.Keys(v)) {
		for _, address := range addresses(v[name]) {
			if login, _ := splitAddress(address); login != "" && !strings.HasSuffix(name, "_PROXY") {
				do(name, address, strings.Replace(address, login+"@", "", 1), login)
			}
		}
	}
}

// withoutLogins are the mirrors of a guarded job.
func (v variables) withoutLogins() variables {
	all := variables{}
	maps.Copy(all, v)
	v.eachLogin(func(name, address, bare, _ string) {
		all[name] = strings.Replace(all[name], address, bare, 1)
		if strings.HasPrefix(name, "CARGO_") { // Cargo will not download from such a registry without a token
			all[strings.TrimSuffix(name, "_INDEX")+"_TOKEN"] = proxy.NoLogin
			all["CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS"] = "cargo:token"
		}
	})
	return all
}

// Logins are the mirrors', for a guard to add.
func (a Config) Logins() (all []proxy.Login) {
	trusted := strings.Fields(a.mirrors["PIP_TRUSTED_HOST"])
	a.mirrors.eachLogin(func(_, _, bare, login string) {
		scheme, place, found := strings.Cut(bare, "://")
		if !found { // Go takes such an address for https
			scheme, place = "https", bare
		}
		address, err := url.Parse("//" + place)
		if err != nil {
			return
		}
		secure, port := !strings.HasSuffix(strings.ToLower(scheme), "http"), "80"
		if secure {
			port = "443"
		}
		endpoint, err := network.ParseEndpoint(net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), port)))
		user, password, _ := strings.Cut(login, ":")
		one := proxy.Login{
			Endpoint: endpoint, TLS: secure, Path: strings.TrimRight(address.Path, "/"),
			Unverified: slices.Contains(trusted, address.Hostname()) || slices.Contains(trusted, address.Host),
			Basic:      base64.StdEncoding.EncodeToString([]byte(text.Unescape(user) + ":" + text.Unescape(password))),
		}
		if err == nil && !slices.Contains(all, one) {
			all = append(all, one)
		}
	})
	return all
}
