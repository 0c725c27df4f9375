package gitfile

import "strings"

// A position is an offset in a pattern, and one in a path.
type position struct{ pattern, path int }

// match reports whether one of git's wildcard patterns matches all of path. A malformed one matches
// nothing. It only ever goes back to the latest * and the latest **, so no pattern takes exponential time.
func match(pattern, path string, foldCase bool, steps *int64) bool {
	var at, star, anyDepth position // the last two are zero until there is one
	for at != (position{len(pattern), len(path)}) {
		ahead := pattern[at.pattern:]
		rest, ok := nextToken(ahead, path[at.path:], foldCase)
		size := len(ahead) - len(rest)
		isAnyDepth := strings.HasPrefix(ahead, "**") && (at.pattern == 0 || pattern[at.pattern-1] == '/')
		switch *steps -= int64(max(size, 1)); {
		case *steps < 0:
			return false
		case isAnyDepth && rest == "":
			return true
		case isAnyDepth && rest[0] == '/':
			at.pattern += size + 1
			star, anyDepth = position{}, at
		case strings.HasPrefix(ahead, "*"):
			at.pattern += size
			star = at
		case ok:
			at = position{at.pattern + size, at.path + 1}
		case star.pattern > 0 && star.path < len(path) && path[star.path] != '/':
			star.path++
			at = star
		case anyDepth.pattern > 0 && strings.Contains(path[anyDepth.path:], "/"):
			anyDepth.path += strings.Index(path[anyDepth.path:], "/") + 1
			at, star = anyDepth, position{}
		default:
			return false
		}
	}
	return true
}

// nextToken takes a run of stars, a set or a byte off pattern, and reports whether that matches path's first byte.
func nextToken(pattern, path string, foldCase bool) (rest string, ok bool) {
	if pattern == "" || path == "" || pattern[0] == '*' {
		return strings.TrimLeft(pattern, "*"), false
	}
	c := letter{path[0], path[0]}
	if lower := path[0] | 0x20; foldCase && 'a' <= lower && lower <= 'z' { // git folds only ASCII
		c = letter{lower, lower &^ 0x20}
	}
	switch pattern[0] {
	case '?':
		return pattern[1:], path[0] != '/'
	case '[':
		rest, ok = c.inSet(pattern[1:])
		return rest, ok && path[0] != '/'
	}
	literal, rest := nextLiteral(pattern)
	return rest, literal != "" && c.between(literal[0], literal[0])
}

// nextLiteral takes one byte, which may be escaped, off text. There is none at its end.
func nextLiteral(text string) (literal, rest string) {
	text = strings.TrimPrefix(text, `\`)
	return text[:min(len(text), 1)], text[min(len(text), 1):]
}

// A letter is a byte of a path, in both of its cases if they count as one.
type letter [2]byte

func (c letter) between(low, high byte) bool {
	return low <= c[0] && c[0] <= high || low <= c[1] && c[1] <= high
}

// classes gives each named class as pairs of bounds.
var classes = map[string]string{
	"alnum": "09AZaz", "alpha": "AZaz", "blank": "  \t\t", "cntrl": "\x00\x1f\x7f\x7f",
	"digit": "09", "graph": "!~", "lower": "az", "print": " ~", "punct": "!/:@[`{~",
	"space": "  \t\n\r\r", "upper": "AZ", "xdigit": "09AFaf",
}

// inSet reads a bracket expression, from just after its opening bracket.
func (c letter) inSet(text string) (rest string, in bool) {
	negated := strings.HasPrefix(text, "!") || strings.HasPrefix(text, "^")
	if negated {
		text = text[1:]
	}
	for first := true; first || !strings.HasPrefix(text, "]"); first = false {
		var bounds string
		if bounds, text = nextMember(text); bounds == "" {
			return "", false
		}
		for ; len(bounds) > 1; bounds = bounds[2:] {
			in = in || c.between(bounds[0], bounds[1])
		}
	}
	return text[1:], in != negated
}

// nextMember reads a class, a range or a byte as pairs of bounds. A malformed one has none.
func nextMember(text string) (bounds, rest string) {
	const maxClass = 32 // keeps the cost of a set in proportion to its length
	if after, opens := strings.CutPrefix(text, "[:"); opens {
		inner, _, found := strings.Cut(after[:min(len(after), maxClass)], "]")
		if name, closes := strings.CutSuffix(inner, ":"); found && closes {
			return classes[name], after[len(inner)+1:]
		}
	}
	low, rest := nextLiteral(text)
	if len(rest) > 1 && rest[0] == '-' && rest[1] != ']' {
		high, rest := nextLiteral(rest[1:])
		return low + low + low + high, rest // low counts even if the range runs backwards
	}
	return low + low, rest
}
