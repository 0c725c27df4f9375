package gitfile

import "strings"

// A glob is one of git's wildcard patterns, split at its slashes.
type glob []segment

// A segment matches one path element, or with anyDepth any number of them.
type segment struct {
	anyDepth bool
	tokens   []token
}

// A token matches any run of bytes, one byte of a set, or one literal byte.
type token struct {
	star    bool
	literal byte
	set     *byteSet
}

type byteSet [4]uint64

var anyByte = &byteSet{^uint64(0), ^uint64(0), ^uint64(0), ^uint64(0)}

func (s *byteSet) has(c byte) bool { return s[c/64]&(1<<(c%64)) != 0 }

func (s *byteSet) addRange(low, high byte) {
	for c := int(low); c <= int(high); c++ {
		s[c/64] |= 1 << (c % 64)
	}
}

// compile fails on a malformed pattern, which in git matches nothing. With
// foldCase, the result is for matching against lower-case paths.
func compile(text string, foldCase bool) (glob, bool) {
	var g glob
	var tokens []token
	endSegment := func() {
		onlyStars := len(tokens) >= 2
		for _, t := range tokens {
			onlyStars = onlyStars && t.star
		}
		g, tokens = append(g, segment{anyDepth: onlyStars, tokens: tokens}), nil
	}
	for text != "" {
		t, rest, ok := nextToken(text, foldCase)
		if !ok {
			return nil, false
		}
		if text = rest; t == (token{literal: '/'}) {
			endSegment()
		} else {
			tokens = append(tokens, t)
		}
	}
	endSegment()
	if last := g[len(g)-1]; last.anyDepth {
		// "a/**" matches what is inside a, and not a itself.
		g = append(g, segment{tokens: last.tokens})
	}
	return g, true
}

func nextToken(text string, foldCase bool) (t token, rest string, ok bool) {
	switch text[0] {
	case '*':
		return token{star: true}, text[1:], true
	case '?':
		return token{set: anyByte}, text[1:], true
	case '[':
		t.set, rest, ok = parseSet(text[1:], foldCase)
		return t, rest, ok
	}
	t.literal, rest, ok = nextLiteral(text)
	if foldCase && 'A' <= t.literal && t.literal <= 'Z' {
		t.literal += 'a' - 'A'
	}
	return t, rest, ok
}

func nextLiteral(text string) (c byte, rest string, ok bool) {
	if text = strings.TrimPrefix(text, `\`); text == "" {
		return 0, "", false
	}
	return text[0], text[1:], true
}

// classes gives each named class as pairs of bounds.
var classes = map[string]string{
	"alnum": "09AZaz", "alpha": "AZaz", "blank": "  \t\t", "cntrl": "\x00\x1f\x7f\x7f",
	"digit": "09", "graph": "!~", "lower": "az", "print": " ~", "punct": "!/:@[`{~",
	"space": "  \t\n\r\r", "upper": "AZ", "xdigit": "09AFaf",
}

// parseSet reads a bracket expression, from just after its opening bracket.
func parseSet(text string, foldCase bool) (set *byteSet, rest string, ok bool) {
	negated := strings.HasPrefix(text, "!") || strings.HasPrefix(text, "^")
	if negated {
		text = text[1:]
	}
	set = new(byteSet)
	for first := true; first || !strings.HasPrefix(text, "]"); first = false {
		if text, ok = set.parseMember(text); !ok {
			return nil, "", false
		}
	}
	for c := byte('a'); foldCase && c <= 'z'; c++ {
		if set.has(c - 'a' + 'A') {
			set.addRange(c, c)
		}
	}
	for i := 0; negated && i < len(set); i++ {
		set[i] = ^set[i]
	}
	return set, text[1:], true
}

// parseMember adds a class, a range or a byte to s.
func (s *byteSet) parseMember(text string) (rest string, ok bool) {
	if after, opens := strings.CutPrefix(text, "[:"); opens {
		inner, rest, _ := strings.Cut(after, "]")
		if name, closes := strings.CutSuffix(inner, ":"); closes {
			bounds, known := classes[name]
			for ; bounds != ""; bounds = bounds[2:] {
				s.addRange(bounds[0], bounds[1])
			}
			return rest, known
		}
	}
	low, rest, ok := nextLiteral(text)
	s.addRange(low, low)
	if len(rest) > 1 && rest[0] == '-' && rest[1] != ']' {
		var high byte
		high, rest, ok = nextLiteral(rest[1:])
		s.addRange(low, high)
	}
	return rest, ok
}

func (g glob) matches(elements []string, steps *int64) bool {
	return match(len(g), len(elements), steps,
		func(i int) bool { return g[i].anyDepth },
		func(i, j int) bool { return g[i].matches(elements[j], steps) })
}

func (s *segment) matches(name string, steps *int64) bool {
	return match(len(s.tokens), len(name), steps,
		func(i int) bool { return s.tokens[i].star },
		func(i, j int) bool {
			t := s.tokens[i]
			return t.set == nil && t.literal == name[j] || t.set != nil && t.set.has(name[j])
		})
}

// match compares a pattern of n parts with a subject of m parts. It only ever
// goes back to the latest wildcard, so no pattern takes more than n*m steps.
func match(n, m int, steps *int64, wild func(i int) bool, equal func(i, j int) bool) bool {
	i, j, backI, backJ := 0, 0, -1, 0
	for j < m {
		switch *steps--; {
		case *steps < 0:
			return false
		case i < n && wild(i):
			i++
			backI, backJ = i, j
		case i < n && equal(i, j):
			i, j = i+1, j+1
		case backI >= 0:
			backJ++
			i, j = backI, backJ
		default:
			return false
		}
	}
	for i < n && wild(i) {
		i++
		*steps--
	}
	return i == n
}
