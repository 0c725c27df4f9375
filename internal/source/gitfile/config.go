package gitfile

import "strings"

// A Setting is one line of a config file.
type Setting struct {
	Key   string // lower case, such as "core.excludesfile"
	Value string
}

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
			config = append(config, Setting{Key: strings.ToLower(section + "." + name), Value: value})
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

// Get returns the last value of key, which must be in lower case.
func (c Config) Get(key string) (value string, ok bool) {
	for _, s := range c {
		if s.Key == key {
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
