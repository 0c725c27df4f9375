package container

import (
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/guest/wire"
)

// unsetBlankProxies starts each helper's script; see wire.ProxyVariables.
const unsetBlankProxies = `for _name in ` + wire.ProxyVariables + `; do
eval "[ -n \"\${$_name-}\" ]" || unset $_name; done
`

// withBlankProxies blanks each proxy variable that env does not set.
func withBlankProxies(env []string) []string {
	all := slices.Clone(env)
	for name := range strings.FieldsSeq(wire.ProxyVariables) {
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
		return slices.Contains(strings.Fields(wire.ProxyVariables), name)
	})
}
