package netconfig

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// logins are the mirrors' credentials for an open install, in the forms that each
// manager reads apart from an address.
type logins struct {
	netrc, npmrc []string
	env          variables
}

// splitLogins returns the mirrors without their credentials, and those.
func (v variables) splitLogins() (variables, logins) {
	bare, l := maps.Clone(v), logins{env: variables{}}
	for _, m := range v.withSecrets() {
		if m.login != "" && l.add(m.name, m.bare, m.login) {
			bare[m.name] = strings.Replace(bare[m.name], m.address, m.bare, 1)
		}
	}
	return bare, l
}

// credentials takes apart the login of an address. The last is HTTP's Basic form.
func credentials(login string) (user, password, basic string) {
	user, password, _ = strings.Cut(login, ":")
	user, password = text.Unescape(user), text.Unescape(password)
	return user, password, base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}

// add reports whether the manager that reads a variable can be given its login in another way.
func (l *logins) add(name, address, login string) bool {
	user, password, basic := credentials(login)
	switch {
	case name == "YARN_NPM_REGISTRY_SERVER":
		l.env["YARN_NPM_AUTH_IDENT"], l.env["YARN_NPM_ALWAYS_AUTH"] = user+":"+password, "true"
	case strings.HasSuffix(strings.ToLower(name), "_registry"):
		_, place, _ := strings.Cut(address, "://")
		for _, prefix := range []string{strings.TrimRight(place, "/"), hostAndPort(address)} {
			l.npmrc = append(l.npmrc, "//"+prefix+"/:_auth="+basic, "//"+prefix+"/:always-auth=true")
		}
	case name == mavenMirror:
		l.env["MVNW_USERNAME"], l.env["MVNW_PASSWORD"] = user, password
	case strings.HasPrefix(name, "CARGO_"):
		l.env[strings.TrimSuffix(name, "_INDEX")+"_TOKEN"] = "Basic " + basic
		l.env["CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS"] = "cargo:token"
	case password == "" || strings.ContainsAny(user+password, " \t\r\n\"'\\#"):
		return false // the tools disagree on how a .netrc quotes
	default:
		_, host := splitAddress(address)
		l.netrc = append(l.netrc, fmt.Sprintf("machine %s login %s password %s", host, user, password))
	}
	return true
}

func hostAndPort(address string) string {
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = rest
	}
	authority, _, _ := strings.Cut(address, "/")
	return authority
}

// script writes each file under /tmp, with a link to it where the tools look.
func (l logins) script() string {
	script := l.env.exports()
	for i, lines := range [][]string{l.netrc, l.npmrc} {
		if name := []string{".netrc", ".npmrc"}[i]; len(lines) > 0 {
			slices.Sort(lines)
			script += fmt.Sprintf("(umask 077 && printf '%%s\\n' %s >/tmp/login%s) && "+
				"ln -sf /tmp/login%[2]s \"$HOME/%[2]s\" || exit\n", shell.Join(slices.Compact(lines)...), name)
		}
	}
	return script
}
