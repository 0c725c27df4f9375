package logins

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"github.com/sandbox/sandbox/internal/host/netconfig"
	"github.com/sandbox/sandbox/internal/stack"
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

type berryEntry struct {
	Server string `yaml:"npmRegistryServer"`
	Token  string `yaml:"npmAuthToken"`
	Ident  string `yaml:"npmAuthIdent"`
}

func berryRegistries(content string) func(string) []string {
	var file struct {
		Top        berryEntry            `yaml:",inline"`
		Scopes     map[string]berryEntry `yaml:"npmScopes"`
		Registries map[string]berryEntry `yaml:"npmRegistries"`
	}
	_ = yaml.Unmarshal([]byte(content), &file) // a broken file is left for Yarn to complain of
	found := map[string][]string{}
	add := func(e berryEntry, registries []string) {
		found[e.Token] = append(found[e.Token], registries...)
		found[e.Ident] = append(found[e.Ident], registries...)
	}
	add(file.Top, defaultsOf(file.Top.Server))
	for _, scope := range file.Scopes {
		switch {
		case scope.Token+scope.Ident == "":
			add(file.Top, serverIn(scope.Server))
		case scope.Server == "":
			add(scope, slices.Concat(defaultsOf(""), serverIn(file.Top.Server)))
		default:
			add(scope, serverIn(scope.Server))
		}
	}
	for address, entry := range file.Registries {
		add(entry, serverIn(address))
	}
	return func(secret string) []string { return found[secret] }
}

func bunRegistries(content string) func(string) []string {
	// Each registry is an address, or a table that has one.
	var file struct {
		Install struct {
			Registry any
			Scopes   map[string]any
		}
	}
	_ = toml.Unmarshal([]byte(content), &file) // a broken file is left for Bun to complain of
	field := func(registry any, name string) string {
		table, _ := registry.(map[string]any)
		s, _ := table[name].(string)
		return s
	}
	found := map[string][]string{}
	add := func(registry any, registries []string) {
		for _, secret := range []string{field(registry, "token"), field(registry, "password")} {
			found[secret] = append(found[secret], registries...)
		}
	}
	address, _ := file.Install.Registry.(string)
	defaults := defaultsOf(cmp.Or(address, field(file.Install.Registry, "url")))
	add(file.Install.Registry, defaults)
	for _, scope := range file.Install.Scopes {
		if own := serverIn(field(scope, "url")); own != nil {
			add(scope, own)
		} else {
			add(scope, defaults)
		}
	}
	return func(secret string) []string { return found[secret] }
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
