package netconfig

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/guest/proxy"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/mounts"
	"github.com/sandbox/sandbox/network"
)

// A Link is one helper's way to the network: the engine's own, or a guard.
type Link struct {
	// Config is what the helper's scripts are to be told.
	Config
	// Mount holds the guard's socket and program.
	Mount mounts.Mount
	guard Guard
}

// A Guard is the proxy of a guarded link.
type Guard interface {
	// Log returns what it has been asked for, the denials first.
	Log(ctx context.Context) ([]sandbox.Contact, error)
	// Remove outlives ctx, and is verified.
	Remove(ctx context.Context) error
}

// Open is the link of a helper that is on the engine's network.
func (a Config) Open() Link { return Link{Config: a} }

// Through is the link of a helper whose only way out is a guard, whose program is in
// the mount. The user's own proxy and the mirrors' logins stay with the guard.
func (a Config) Through(mount mounts.Mount, guard Guard) Link {
	a.guarded, a.vouched = true, len(a.Logins()) > 0
	a.proxies, a.mirrors = variables{}, a.mirrors.withoutLogins()
	for _, pair := range ProxyEnv(proxy.RelayAddr) {
		name, value, _ := strings.Cut(pair, "=")
		a.proxies[name] = value
	}
	a.mirrors["YARN_HTTP_PROXY"], a.mirrors["YARN_HTTPS_PROXY"] = a.proxies["HTTP_PROXY"], a.proxies["HTTPS_PROXY"]
	return Link{Config: a, Mount: mount, guard: guard}
}

// Guarded reports whether the link is through a guard.
func (l Link) Guarded() bool { return l.guard != nil }

// Close removes the guard, if there is one. The helper's container must be gone.
func (l Link) Close(ctx context.Context) error {
	if !l.Guarded() {
		return nil
	}
	return l.guard.Remove(ctx)
}

// Contacts returns what a helper has asked its guard for. To the helper's own failure,
// if it has one, it adds what did not get through.
func (l Link) Contacts(ctx context.Context, failure error) ([]sandbox.Contact, error) {
	if !l.Guarded() {
		return nil, failure
	}
	contacts, err := l.guard.Log(ctx)
	if failure == nil {
		return contacts, err
	}
	failure = fmt.Errorf("%w%s", failure, sandbox.Obstacles(contacts))
	if len(contacts) > 0 && contacts[0].Verdict == sandbox.Denied {
		failure = sandbox.WithHint(failure, contacts[0].Advice)
	}
	return contacts, failure
}

// relayScript starts the relay of a guarded helper, and waits for the guard.
func (a Config) relayScript() string {
	if !a.guarded {
		return ""
	}
	const advice = "the guard cannot be reached. A runtime must let a container use a socket in a volume; " +
		"--install-net open does without the guard"
	return fmt.Sprintf("%[1]s await || { echo '%s' >&2; exit 1; }\nexport CA_SANDBOX_PIPE='%[1]s pipe'\n",
		proxy.Launcher, advice)
}

// ProxyEnv sends all but the loopback's traffic to the proxy at address.
func ProxyEnv(address string) []string {
	env := []string{"NODE_USE_ENV_PROXY=1"}
	both := func(name, value string) { env = append(env, name+"="+value, strings.ToUpper(name)+"="+value) }
	for _, name := range []string{"http_proxy", "https_proxy", "all_proxy"} {
		both(name, "http://"+address)
	}
	both("no_proxy", "localhost,127.0.0.1,::1")
	return env
}

// Proxies returns the addresses of the user's proxy, which may hold a password, and the hosts that go without it.
func (a Config) Proxies() (http, https, except string) {
	all := a.proxies["ALL_PROXY"]
	if !strings.HasPrefix(all, "http") {
		all = ""
	}
	if http, https = cmp.Or(a.proxies["HTTP_PROXY"], all), cmp.Or(a.proxies["HTTPS_PROXY"], all); http+https != "" {
		except = a.proxies["NO_PROXY"]
	}
	return http, https, except
}

// MirrorRules are the rules that allow the user's mirrors.
func (a Config) MirrorRules() (rules []string) {
	for name, list := range a.mirrors {
		for _, address := range addresses(list) {
			if !strings.HasSuffix(name, "_PROXY") {
				authority := hostAndPort(address)
				rule, err := network.ParseRule(authority[strings.LastIndex(authority, "@")+1:])
				if err == nil && strings.Contains(address, "://") {
					rules = append(rules, rule.String())
				}
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(rules)))
}
