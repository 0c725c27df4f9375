package logins

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/host/netconfig"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

const (
	npmrc   = ".npmrc"
	yarnrc  = ".yarnrc"
	berryrc = ".yarnrc.yml"
	bunfig  = "bunfig.toml"
)

func isNodeSettings(file string) bool {
	return slices.Contains([]string{npmrc, yarnrc, berryrc, bunfig, "pnpm-workspace.yaml"}, path.Base(file))
}

func isRequirements(file string) bool { return path.Ext(file) == ".txt" || path.Ext(file) == ".in" }

var (
	server      = lazy.Regexp(`(https?:)?//(?:[^\s/]*@)?(` + authority + `)`)
	npmRegistry = lazy.Regexp(`(?m)^[ \t"]*registry\b.*`)
	caFile      = lazy.Regexp(`(?m)^[ \t]*cafile[ \t]*=[ \t]*["']?([^"'\r\n]+)`)
	certificate = lazy.Regexp(`-----BEGIN CERTIFICATE-----[\s\w+/=]+-----END CERTIFICATE-----`)
)

// serverIn returns the server that a setting names, if it names one.
func serverIn(setting string) []string {
	if m := server().FindStringSubmatch(setting); m != nil {
		return []string{m[1] + "//" + m[2]}
	}
	return nil
}

// defaultsOf returns where a login with no registry of its own may go, given a file's default registry.
func defaultsOf(setting string) []string {
	if own := serverIn(setting); own != nil {
		return append(own, netconfig.NodeMirror)
	}
	return []string{netconfig.NodeDefault, netconfig.NodeMirror}
}

// Each *Registries returns a function from a secret of the file to the registries that it is for.

func npmRegistries(content string) func(string) []string {
	registries := defaultsOf(npmRegistry().FindString(content))
	return func(string) []string { return registries }
}

// bySecret holds the registries of a file's secrets. A broken file is left for its manager to complain of.
type bySecret map[string][]string

func (found bySecret) of(secret string) []string { return found[secret] }

func (found bySecret) add(entry *markup.Node, registries []string) {
	for _, secret := range entry.Select("npmAuthToken", "npmAuthIdent", "token", "password").Texts() {
		found[secret] = append(found[secret], registries...)
	}
}

func berryRegistries(content string) func(string) []string {
	const key = "npmRegistryServer"
	top, found := markup.Lenient(markup.YAML, content), bySecret{}
	found.add(top, defaultsOf(top.Get(key).Text()))
	for _, scope := range top.Get("npmScopes").Values() {
		switch own := scope.Get(key).Text(); {
		case scope.Get("npmAuthToken").Text()+scope.Get("npmAuthIdent").Text() == "":
			found.add(top, serverIn(own))
		case own == "":
			found.add(scope, slices.Concat(defaultsOf(""), serverIn(top.Get(key).Text())))
		default:
			found.add(scope, serverIn(own))
		}
	}
	for _, address := range top.Get("npmRegistries").Keys() {
		found.add(top.Get("npmRegistries", address), serverIn(address))
	}
	return found.of
}

func bunRegistries(content string) func(string) []string {
	install, found := markup.Lenient(markup.TOML, content).Get("install"), bySecret{}
	// A registry is an address, or a table that has one.
	defaults := defaultsOf(cmp.Or(install.Select("registry", "registry.url").Texts()...))
	found.add(install.Get("registry"), defaults)
	for _, scope := range install.Get("scopes").Values() {
		if own := serverIn(scope.Get("url").Text()); own != nil {
			found.add(scope, own)
		} else {
			found.add(scope, defaults)
		}
	}
	return found.of
}

// rootsOf returns the certificates that an .npmrc holds or names.
func rootsOf(name, content string, files []stack.File) (roots string) {
	if m := caFile().FindStringSubmatch(content); m != nil {
		named := path.Join(path.Dir(name), strings.TrimSpace(m[1]))
		if i := slices.IndexFunc(files, func(f stack.File) bool { return f.Path == named }); i >= 0 {
			content += string(files[i].Data)
		}
	}
	for _, one := range certificate().FindAllString(strings.ReplaceAll(content, `\n`, "\n"), -1) {
		roots += one + "\n"
	}
	return roots
}
