package gitfile

import (
	"crypto/sha1"
	"crypto/sha256"
	"hash"
	"strings"
)

// A Setting is one line of a config file.
type Setting struct {
	Section string // as between the brackets, with any subsection
	Name    string
	Value   string
}

// Is reports whether s sets key, such as "core.excludesfile".
func (s Setting) Is(key string) bool {
	section, name, _ := strings.Cut(key, ".")
	return len(s.Section) == len(section) && strings.EqualFold(s.Section, section) && strings.EqualFold(s.Name, name)
}

// Includes reports whether s names another config file, on a condition or not.
func (s Setting) Includes() bool {
	const conditional = "includeif"
	return s.Is("include.path") ||
		strings.EqualFold(s.Name, "path") && strings.EqualFold(s.Section[:min(len(s.Section), len(conditional))], conditional)
}

// MaxConfigBytes is the most of a config that should be given to ParseConfig.
const MaxConfigBytes = 1 << 20

// Config is a config file's settings, in order.
type Config []Setting

// ParseConfig skips what it does not understand, and follows no include.
func ParseConfig(content string) Config {
	var config Config
	var section string
	for content != "" {
		content = strings.TrimLeft(content, " \t\r\n")
		if rest, ok := strings.CutPrefix(content, "["); ok {
			section, content, _ = strings.Cut(rest, "]")
			continue
		}
		end := strings.IndexAny(content, "=#;\n")
		if end < 0 {
			end = len(content)
		}
		name := strings.TrimSpace(content[:end])
		value := "true"
		if rest, ok := strings.CutPrefix(content[end:], "="); ok {
			value, content = parseValue(rest)
		} else {
			_, content, _ = strings.Cut(content, "\n")
		}
		if name != "" {
			config = append(config, Setting{section, name, value})
		}
	}
	return config
}

func parseValue(text string) (value, rest string) {
	var out []byte
	var quoted bool
	keep := 0 // the length of out without its trailing blanks
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n', !quoted && (c == '#' || c == ';'):
			_, rest, _ = strings.Cut(text[i:], "\n")
			return string(out[:keep]), rest
		case !quoted && (c == ' ' || c == '\t' || c == '\r'):
			if len(out) > 0 {
				out = append(out, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c == '\\' && i+1 < len(text):
			i++
			if at := strings.IndexByte("ntb", text[i]); at >= 0 {
				out = append(out, "\n\t\b"[at])
			} else if text[i] != '\n' {
				out = append(out, text[i])
			}
		default:
			out = append(out, c)
		}
		keep = len(out)
	}
	return string(out[:keep]), ""
}

// Get returns the last value of key.
func (c Config) Get(key string) (value string, ok bool) {
	for _, s := range c {
		if s.Is(key) {
			value, ok = s.Value, true
		}
	}
	return value, ok
}

// Is reports whether key is set to value, in any case.
func (c Config) Is(key, value string) bool {
	v, _ := c.Get(key)
	return strings.EqualFold(v, value)
}

// Bool reads key as git reads a boolean.
func (c Config) Bool(key string, unset bool) bool {
	value, ok := c.Get(key)
	if !ok {
		return unset
	}
	switch strings.ToLower(value) {
	case "", "false", "no", "off", "0":
		return false
	}
	return true
}

// NewHash returns the hash that names the repository's objects.
func (c Config) NewHash() hash.Hash {
	if c.Is("extensions.objectformat", "sha256") {
		return sha256.New()
	}
	return sha1.New()
}

// Format is a config that says only how the repository is stored. It copies no
// text, and ends in the section [core].
func (c Config) Format() string {
	var extensions string
	for _, e := range [][2]string{{"objectformat", "sha256"}, {"refstorage", "reftable"}} {
		if c.Is("extensions."+e[0], e[1]) {
			extensions += "\t" + e[0] + " = " + e[1] + "\n"
		}
	}
	if extensions == "" {
		return "[core]\n\trepositoryformatversion = 0\n"
	}
	return "[extensions]\n" + extensions + "[core]\n\trepositoryformatversion = 1\n"
}
