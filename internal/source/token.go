package source

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

const (
	// TokenVariable holds the user's credential for https clones.
	TokenVariable = "CA_SANDBOX_GIT_TOKEN"
	// HostsVariable lists, between commas, the servers that may have it, in place of those that takesToken knows.
	HostsVariable = "CA_SANDBOX_GIT_HOSTS"
	// ownersVariable lists likewise the other owners whose submodules may have it.
	ownersVariable = "CA_SANDBOX_GIT_OWNERS"
)

var (
	forges = []string{"github.com", "gitlab.com", "bitbucket.org", "dev.azure.com", "codeberg.org"}
	// reservedName matches what no one can register: a bare name, and the domains kept for local use and examples.
	reservedName = lazy.Regexp(`^[a-z][\w-]*$|` +
		`\.(internal|local|localhost|home\.arpa|corp|home|test|example|example\.(com|net|org))$`)
)

func listed(env hostenv.Env, variable string) []string {
	return strings.Fields(strings.ReplaceAll(strings.ToLower(env.Get(variable)), ",", " "))
}

// takesToken reports whether a server cannot be a stranger's, who would only have to ask for the token to get it.
func takesToken(env hostenv.Env, src Source) bool {
	if hosts := listed(env, HostsVariable); len(hosts) > 0 {
		return slices.Contains(hosts, src.host) || slices.Contains(hosts, src.Host())
	}
	if address, err := netip.ParseAddr(strings.Trim(src.host, "[]")); err == nil {
		return address.IsPrivate() || address.IsLoopback()
	}
	return slices.Contains(forges, src.host) || reservedName().MatchString(src.host)
}
