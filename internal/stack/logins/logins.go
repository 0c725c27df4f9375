// Package logins takes the registries' logins out of a repository's settings files. It
// edits their text, so that all else in a file stays as it is.
package logins

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/host/netconfig"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// A standIn returns what a file is to have in place of a login's Secret.
type standIn func(netconfig.ProjectLogin) string

// shaped gives a stand-in the form of its login. It stands for the user too, since either may be the secret.
func shaped(l netconfig.ProjectLogin, name string) string {
	if l.Pair {
		return name + ":x"
	}
	return name
}

// Take returns the files with a placeholder for each login, and what a guard needs to add them.
func Take(files []stack.File) ([]stack.File, netconfig.Project) {
	var project netconfig.Project
	taken := slices.Clone(files)
	for i, file := range files {
		if !isNodeSettings(file.Path) && !isRequirements(file.Path) {
			continue
		}
		content := string(text.Decode(file.Data))
		unverified := noStrictTLS().MatchString(content)
		edited := replace(file.Path, content, func(l netconfig.ProjectLogin) string {
			l.Placeholder, l.Unverified = placeholderFor(l, project.Logins), unverified
			project.Logins = append(project.Logins, l)
			return l.Placeholder
		})
		if edited != content {
			taken[i].Data = []byte(edited)
		}
		for _, m := range plainHost().FindAllStringSubmatch(content, -1) {
			project.Plain = append(project.Plain, m[1])
		}
		if path.Base(file.Path) == npmrc {
			project.Roots += rootsOf(file.Path, content, files)
		}
	}
	return taken, project
}

// placeholderFor says nothing of the secret, but that it is the same as another.
func placeholderFor(l netconfig.ProjectLogin, known []netconfig.ProjectLogin) string {
	i := slices.IndexFunc(known, func(other netconfig.ProjectLogin) bool { return other.Secret == l.Secret })
	if i >= 0 {
		return known[i].Placeholder
	}
	return shaped(l, fmt.Sprintf("login-%d-added-by-the-guard", len(known)+1))
}

// Restore puts the logins back in a file that a guarded manager wrote, in the URLs of their own registries.
func Restore(data []byte, project netconfig.Project) []byte {
	for _, l := range project.Logins {
		for _, registry := range l.Registries {
			with := func(login string) []byte { return []byte(strings.Replace(registry, "//", "//"+login+"@", 1) + "/") }
			data = bytes.ReplaceAll(data, with(l.Placeholder), with(l.Spelling))
		}
	}
	return data
}

// Hide returns a file with a digest for each login, and for that of any URL, so that a change of one still shows.
// To hide it again changes nothing.
func Hide(file stack.File) []byte {
	digest := func(l netconfig.ProjectLogin) string {
		if isDigest().MatchString(l.Secret) {
			return l.Secret
		}
		return shaped(l, fmt.Sprintf("hidden-%.16x", sha256.Sum256([]byte(l.Secret))))
	}
	content := string(text.Decode(file.Data))
	if hidden := inURLs(replace(file.Path, content, digest), digest); hidden != content {
		return []byte(hidden)
	}
	return file.Data
}

const (
	// value is a setting's, with its quotes.
	value = `("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|`
	// authority is a URL's host and port.
	authority = `[\w.:\[\]-]+`
)

var (
	isDigest  = lazy.Regexp(`^hidden-[0-9a-f]{32}(:x)?$`)
	urlLogin  = lazy.Regexp(`(https?://)([^\s/"'<>]+)@(` + authority + `)`)
	plainHost = lazy.Regexp(`http://(?:[^\s/]*@)?(` + authority + `)`)
	// A direct reference is left alone: git reads with a POST, to which a guard adds no login.
	indexOption = lazy.Regexp(`(?m)^[ \t#]*(?:-i|-f|--(?:extra-)?index-url|--find-links)(?:.*\\\r?\n)*.*`)
	noStrictTLS = lazy.Regexp(`(?m)^[ \t]*(?:(?:strict-ssl|enableStrictSsl)[ \t=:"']+false|--trusted-host)`)

	npmLogin = lazy.Regexp(`(?m)((?:^|[ \t"#;:]|(//` + authority + `)\S*:)(_authToken|_auth|_password)"?` +
		`(?:[ \t]*=[ \t]*|[ \t]+))` + value + `[^\s;#]+)`)
	yarnLogin = lazy.Regexp(`(()\b(npmAuthToken|npmAuthIdent)["']?[ \t]*:\s+(?:[>|]-?\s+|&\S+\s+)?)` +
		value + `[^\s,}*]+)`)
	bunLogin = lazy.Regexp(`(()\b(token|password)["']?[ \t]*=[ \t]*)` + value + `\$)`)
)

func replace(file, content string, with standIn) string {
	switch name := path.Base(file); {
	case name == npmrc || name == yarnrc:
		content = inSettings(content, npmLogin(), npmRegistries(content), with)
	case name == berryrc:
		content = inSettings(content, yarnLogin(), berryRegistries(content), with)
	case name == bunfig:
		content = inSettings(content, bunLogin(), bunRegistries(content), with)
	case isRequirements(name):
		return indexOption().ReplaceAllStringFunc(content, func(line string) string { return inURLs(line, with) })
	case !isNodeSettings(name):
		return content
	}
	return inURLs(content, with)
}

// inSettings takes a pattern whose groups are all before the value, any registry, the key and the value.
func inSettings(content string, setting *regexp.Regexp, registriesOf func(string) []string, with standIn) string {
	return setting.ReplaceAllStringFunc(content, func(whole string) string {
		m := setting.FindStringSubmatch(whole)
		before, registry, key, written := m[1], m[2], m[3], unquote(m[4])
		if written == "" || written[0] == '$' || strings.Contains(written, "${") { // a variable's name
			return whole
		}
		l := netconfig.ProjectLogin{Secret: written, Spelling: written, Registries: []string{registry}}
		if registry == "" {
			l.Registries = registriesOf(written)
		}
		decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(written, "="))
		encoded := err == nil && (key == "_password" || key == "_auth" && bytes.Contains(decoded, []byte(":")))
		if encoded {
			l.Secret = string(decoded)
		}
		l.Pair = (key == "_auth" || key == "npmAuthIdent") && strings.Contains(l.Secret, ":")
		shown := with(l)
		if encoded {
			shown = base64.StdEncoding.EncodeToString([]byte(shown))
		}
		if written == m[4] {
			return before + shown
		}
		return before + `"` + shown + `"`
	})
}

func unquote(s string) string {
	if s[0] != '"' && s[0] != '\'' {
		return s
	}
	plain, _ := strconv.Unquote(s)
	return cmp.Or(plain, strings.Trim(s, s[:1]))
}

func inURLs(content string, with standIn) string {
	if !strings.Contains(content, "@") {
		return content
	}
	return urlLogin().ReplaceAllStringFunc(content, func(whole string) string {
		m := urlLogin().FindStringSubmatch(whole)
		scheme, login, host := m[1], m[2], m[3]
		if strings.HasSuffix(login, "}") || strings.Contains(login, ":$") { // a variable's name
			return whole
		}
		return scheme + with(netconfig.ProjectLogin{
			Secret: text.Unescape(login), Spelling: login, Pair: strings.Contains(login, ":"),
			Registries: []string{scheme + host},
		}) + "@" + host
	})
}
