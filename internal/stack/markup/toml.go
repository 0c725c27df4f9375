package markup

import (
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
)

// TOML reads a TOML 1.0 or 1.1 document.
func TOML(src string) (*Node, error) {
	p := &tomlParser{src: src}
	root := table()
	current := root
	for p.skip(true); p.more(); p.skip(true) {
		if p.eat("[") {
			current = p.header(root)
		} else {
			p.pair(current, 0)
		}
		if p.skip(false); p.more() && !p.eat("\n") {
			p.fail("expected the end of the line")
		}
	}
	if p.err != nil {
		return nil, p.err
	}
	return root, nil
}

// A tomlParser keeps its first error, and is then at the end of its input.
type tomlParser struct {
	src string
	pos int
	err error
}

func (p *tomlParser) more() bool { return p.pos < len(p.src) }

func (p *tomlParser) fail(message string) {
	if p.err == nil {
		p.err = errorAt(p.src, p.pos, message)
	}
	p.pos = len(p.src)
}

func (p *tomlParser) at(prefix string) bool { return strings.HasPrefix(p.src[p.pos:], prefix) }

func (p *tomlParser) eat(prefix string) bool {
	ok := p.at(prefix)
	if ok {
		p.pos += len(prefix)
	}
	return ok
}

func (p *tomlParser) expect(token string) {
	if !p.eat(token) {
		p.fail("expected " + token)
	}
}

// until consumes the text before the first of the given bytes.
func (p *tomlParser) until(stops string) string {
	rest := p.src[p.pos:]
	if n := strings.IndexAny(rest, stops); n >= 0 {
		rest = rest[:n]
	}
	p.pos += len(rest)
	return rest
}

// skip passes blanks and comments, and line ends too if asked.
func (p *tomlParser) skip(lines bool) {
	for {
		switch {
		case p.eat(" "), p.eat("\t"), lines && p.eat("\n"):
		case p.eat("#"):
			p.until("\n")
		default:
			return
		}
	}
}

var bareKey = lazy.Regexp(`^[A-Za-z0-9_-]+$`)

// key reads a dotted key, and returns the table under parent that holds its last part.
func (p *tomlParser) key(parent *Node) (*Node, string) {
	for {
		var name string
		if p.skip(false); p.at(`"`) || p.at("'") {
			name = p.quoted()
		} else if name = p.until(" \t\n.=]#"); !bareKey().MatchString(name) {
			p.fail("expected a key")
		}
		if p.skip(false); !p.eat(".") {
			return parent, name
		}
		parent = p.descend(parent, name)
	}
}

// descend returns the table of that name, or the last one of an array of tables.
func (p *tomlParser) descend(parent *Node, name string) *Node {
	child := parent.fields[name]
	if child == nil {
		child = table()
		parent.set(name, child)
	} else if n := len(child.items); n > 0 {
		child = child.items[n-1]
	}
	if child.kind != Table {
		p.fail(strconv.Quote(name) + " is not a table")
		return table()
	}
	return child
}

func (p *tomlParser) header(root *Node) *Node {
	array := p.eat("[")
	parent, name := p.key(root)
	if array {
		p.expect("]")
		if parent.fields[name] == nil {
			parent.set(name, &Node{kind: List})
		}
		if list := parent.fields[name]; list.kind == List {
			list.items = append(list.items, table())
		}
	}
	p.expect("]")
	return p.descend(parent, name)
}

func (p *tomlParser) pair(into *Node, depth int) {
	parent, name := p.key(into)
	p.expect("=")
	if parent.fields[name] != nil {
		p.fail(strconv.Quote(name) + " is defined twice")
	}
	p.skip(false)
	parent.set(name, p.value(depth))
}

var bareValue = lazy.Regexp(`^(true|false|[+-]?(inf|nan|\d[\w.:+-]*( \d[\w.:+-]*)?))$`)

func (p *tomlParser) value(depth int) *Node {
	switch {
	case depth > maxDepth:
		p.fail("nested too deeply")
		return scalar("")
	case p.at(`"`), p.at("'"):
		return scalar(p.quoted())
	case p.eat("["):
		list := &Node{kind: List}
		p.sequence("]", func() { list.items = append(list.items, p.value(depth+1)) })
		return list
	case p.eat("{"):
		inline := table()
		p.sequence("}", func() { p.pair(inline, depth+1) })
		return inline
	}
	text := strings.TrimSpace(p.until(",]}#\n"))
	if !bareValue().MatchString(text) {
		p.fail("expected a value")
	}
	return scalar(text)
}

func (p *tomlParser) sequence(end string, element func()) {
	for p.skip(true); !p.eat(end) && p.err == nil; p.skip(true) {
		element()
		if p.skip(true); !p.eat(",") && !p.at(end) {
			p.fail("expected , or " + end)
		}
	}
}

// quoted reads a string of any of the four kinds.
func (p *tomlParser) quoted() string {
	quote := p.src[p.pos : p.pos+1]
	end := strings.Repeat(quote, 3)
	long := p.eat(end)
	if long {
		p.eat("\n")
	} else {
		end = quote
		p.pos++
	}
	var text strings.Builder
	for p.more() && (long || !p.at("\n")) {
		switch {
		// A long string may end in quotes of its own.
		case p.at(end) && (!long || !p.at(end+quote)):
			p.eat(end)
			return text.String()
		case quote == `"` && p.at(`\`):
			p.escape(&text, long)
		default:
			text.WriteByte(p.src[p.pos])
			p.pos++
		}
	}
	p.fail("a string is not closed")
	return ""
}

func (p *tomlParser) escape(text *strings.Builder, long bool) {
	rest := p.src[p.pos:]
	if long && strings.HasPrefix(strings.TrimLeft(rest[1:], " \t"), "\n") {
		p.pos = len(p.src) - len(strings.TrimLeft(rest[1:], " \t\n"))
		return
	}
	if p.eat(`\e`) {
		text.WriteByte(0x1b)
		return
	}
	char, _, tail, err := strconv.UnquoteChar(rest, '"')
	if err != nil {
		p.fail("unknown escape in a string")
		return
	}
	text.WriteRune(char)
	p.pos = len(p.src) - len(tail)
}
