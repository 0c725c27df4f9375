package markup

import (
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/text/lazy"
)

var (
	statement  = lazy.Regexp(`(?m)^(?:(\w+)(?:: *[^=\n]+)? *= *|[ \t]*(?:setuptools\.)?setup *\()`)
	identifier = lazy.Regexp(`^[A-Za-z_]\w*`)
	keyword    = lazy.Regexp(`^(\w+) *= *`)
)

// SetupArguments returns the keyword arguments of a setup.py's setup call, as
// far as literals, their sums and top-level variables give them. An argument
// that would have to be computed is among the Keys, with a missing value.
func SetupArguments(src string) *Node {
	p := &pythonParser{src: src, variables: map[string]variable{}}
	for _, m := range statement().FindAllStringSubmatchIndex(src, -1) {
		if m[0] < p.pos {
			continue
		}
		if p.pos = m[1]; m[2] < 0 {
			return p.collection(")", true, 0)
		}
		before := p.expanded
		value := p.expression(0)
		p.variables[src[m[2]:m[3]]] = variable{value, p.pos - m[1] + p.expanded - before}
	}
	return nil
}

// A pythonParser skips what it cannot read.
type pythonParser struct {
	src       string
	pos       int
	variables map[string]variable
	// expanded sums the sizes of the variables used. Past maxExpanded they count
	// as computed, or a short file could stand for a value of any size.
	expanded int
}

const maxExpanded = 1 << 20

type variable struct {
	value *Node
	size  int // of its text, with other variables written out
}

// expression reads up to the comma, colon, bracket or line end that closes it.
func (p *pythonParser) expression(depth int) *Node {
	value := p.operand(depth)
	for p.skip(depth > 0); p.more() && !strings.ContainsAny(p.src[p.pos:p.pos+1], ",:)]}\n"); p.skip(depth > 0) {
		sum := p.eat("+")
		next := p.operand(depth)
		if sum && value.Kind() == List && next.Kind() == List {
			value = &Node{kind: List, items: append(value.items, next.items...)}
		} else {
			value = nil
		}
	}
	return value
}

func (p *pythonParser) operand(depth int) *Node {
	p.skip(depth > 0)
	switch {
	case depth > maxDepth || !p.more():
		p.pos = len(p.src)
		return nil
	case p.at(`"`), p.at("'"):
		return p.literal()
	case p.eat("["):
		return p.collection("]", false, depth)
	case p.eat("("):
		return p.collection(")", false, depth)
	case p.eat("{"):
		return p.collection("}", true, depth)
	case p.eat("dict("):
		return p.collection(")", true, depth)
	}
	name := identifier().FindString(p.src[p.pos:])
	p.pos += max(1, len(name))
	v := p.variables[name]
	if p.expanded+v.size > maxExpanded {
		return nil
	}
	p.expanded += v.size
	if v.value.Kind() == List {
		return &Node{kind: List, items: slices.Clone(v.value.items)} // a sum appends to it
	}
	return v.value
}

func (p *pythonParser) literal() *Node {
	end := p.src[p.pos : p.pos+1]
	if long := strings.Repeat(end, 3); p.at(long) {
		end = long
	}
	p.eat(end)
	var text strings.Builder
	for p.more() && !p.eat(end) {
		if p.eat(`\`) && !p.more() {
			break
		}
		text.WriteByte(p.src[p.pos])
		p.pos++
	}
	return &Node{kind: Scalar, text: text.String()}
}

func (p *pythonParser) collection(end string, keyed bool, depth int) *Node {
	node, computed := &Node{kind: List}, false
	if keyed {
		node = &Node{kind: Table}
	}
	for p.skip(true); p.more() && !p.eat(end); p.skip(true) {
		if m := keyword().FindStringSubmatch(p.src[p.pos:]); m != nil && keyed {
			p.pos += len(m[0])
			node.set(m[1], p.expression(depth+1))
		} else if value := p.expression(depth + 1); keyed && p.eat(":") {
			node.set(value.Text(), p.expression(depth+1))
		} else if !keyed {
			node.items, computed = append(node.items, value), computed || value == nil
		}
		if p.more() && !p.at(end) {
			p.pos++ // the comma
		}
	}
	if computed && len(node.Texts()) == 0 {
		return nil
	}
	return node
}

func (p *pythonParser) more() bool { return p.pos < len(p.src) }

func (p *pythonParser) at(prefix string) bool { return strings.HasPrefix(p.src[p.pos:], prefix) }

func (p *pythonParser) eat(prefix string) bool {
	ok := p.at(prefix)
	if ok {
		p.pos += len(prefix)
	}
	return ok
}

// skip passes over blanks and comments, and over line ends too if lines is set.
func (p *pythonParser) skip(lines bool) {
	for {
		switch {
		case p.eat(" "), p.eat("\t"), lines && p.eat("\n"):
		case p.eat("#"):
			comment, _, _ := strings.Cut(p.src[p.pos:], "\n")
			p.pos += len(comment)
		default:
			return
		}
	}
}
