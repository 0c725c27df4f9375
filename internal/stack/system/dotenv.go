package system

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

const (
	envFile      = ".env"
	maxVariables = 1000
	// maxEnvBytes bounds a file's values together, once references are filled in.
	maxEnvBytes = 256 << 10
)

var (
	// runnersOwn are the variables that a test runner or the box should be left to set.
	runnersOwn = lazy.Regexp(`(?i)^(NODE_ENV|CI|PATH|HOME|USER|SHELL|TMPDIR|LD_.*|(HTTPS?|ALL|NO|FTP)_PROXY|` +
		`CA_SANDBOX_.*)$`)
	// assignment has a name, then a value in one of three quotes or in none.
	assignment = lazy.Regexp(`(?m)^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*(?:=|:[ \t])` +
		`(?:[ \t]*('(?:\\'|[^'])*'|"(?:\\(?s:.)|[^"\\])*"|` + "`[^`]*`" + `)[ \t]*(?:#.*)?|(.*))$`)
	comment   = lazy.Regexp(`[ \t]#.*`)
	reference = lazy.Regexp(`\\\$|\$\{(\w+)(?::?-([^}]*))?\}|\$([A-Za-z_]\w*)`)
	escapes   = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\"`, `"`, `\\`, `\`)
)

type variable struct{ name, value string }

// readEnv reads a file as the dotenv libraries of Node and Python do: an odd line
// costs only itself, and the last value of a name wins. Go's libraries give up at
// an odd line, and let references double a value without bound.
func readEnv(r *stack.Repo, file string) (all []variable) {
	known := map[string]string{"HOME": sandbox.HomeDir, "PWD": stack.InBox(path.Dir(file))}
	room := maxEnvBytes
	for _, m := range assignment().FindAllStringSubmatch(r.HintText(file), maxVariables) {
		name, quoted := m[1], m[2]
		var value string
		switch {
		case quoted == "":
			value = expand(strings.TrimSpace(comment().ReplaceAllString(m[3], "")), known, room)
		case quoted[0] == '"':
			value = expand(escapes.Replace(quoted[1:len(quoted)-1]), known, room)
		default:
			value = strings.ReplaceAll(quoted[1:len(quoted)-1], `\'`, "'")
		}
		if room -= len(value); room < 0 {
			r.Note("%s is read only up to %.100s: its values pass the limit of %d KiB", file, name, maxEnvBytes>>10)
			break
		}
		known[name] = value
		all = appendPlain(slices.DeleteFunc(all, func(v variable) bool { return v.name == name }), name, value)
	}
	return all
}

// expand fills in references until they have passed room. A $word that names
// nothing stays, since it is mostly a part of a password.
func expand(value string, known map[string]string, room int) string {
	return reference().ReplaceAllStringFunc(value, func(text string) string {
		m := reference().FindStringSubmatch(text)
		found, isKnown := known[m[1]+m[3]]
		if room < 0 || m[1] == "" && !isKnown {
			return strings.TrimPrefix(text, `\`)
		}
		room -= len(found)
		return cmp.Or(found, m[2])
	})
}

func appendPlain(all []variable, name, value string) []variable {
	if shell.IsName(name) && !strings.Contains(value, "\x00") && !runnersOwn().MatchString(name) {
		return append(all, variable{name, value})
	}
	return all
}
