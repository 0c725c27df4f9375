package container

import (
	"slices"
	"strings"
)

// proxyVariables are those that the docker client fills from its config file,
// passwords included, unless a create names them.
const proxyVariables = "HTTP_PROXY HTTPS_PROXY FTP_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy ftp_proxy all_proxy no_proxy"

// unsetBlankProxies starts each script that runs a guest's code. Many programs
// take a blank variable as "no proxy", over the same name in the other case.
const unsetBlankProxies = `for _name in ` + proxyVariables + `; do eval "[ -n \"\${$_name-}\" ]" || unset $_name; done
`

// withBlankProxies blanks each proxy variable that env does not set.
func withBlankProxies(env []string) []string {
	all := slices.Clone(env)
	for name := range strings.FieldsSeq(proxyVariables) {
		if !slices.ContainsFunc(env, func(pair string) bool { return strings.HasPrefix(pair, name+"=") }) {
			all = append(all, name+"=")
		}
	}
	return all
}

// EnvWithoutProxies is the container's environment, less the variables that may
// hold a password in a box that another tool made.
func (i Info) EnvWithoutProxies() []string {
	return slices.DeleteFunc(slices.Clone(i.Config.Env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(strings.Fields(proxyVariables), name)
	})
}
