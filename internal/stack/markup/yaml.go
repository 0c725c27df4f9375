package markup

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
)

// YAML reads nested block mappings and sequences, flow collections, quoted and
// plain scalars, and comments. Anchors are dropped, aliases stay as text, and a
// scalar of several lines is joined with spaces.
func YAML(src string) (*Node, error) {
	p := &yamlParser{}
	for i, line := range strings.Split(src, "\n") {
		text := line[:indexUnquoted(line, func(i int) bool {
			return line[i] == '#' && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t')
		})]
		if text = strings.TrimSpace(text); text != "" && text != "---" {
			p.lines = append(p.lines, yamlLine{number: i + 1, indent: indentOf(line), text: text})
		}
	}
	if len(p.lines) == 0 {
		return table(), nil
	}
	root := p.block(0)
	if len(p.lines) > 0 {
		p.fail(p.lines[0], "unexpected text or indentation")
	}
	if p.err != nil {
		return nil, p.err
	}
	return root, nil
}

type yamlLine struct {
	number, indent int
	text           string
}

// A yamlParser keeps its first error, and then has no lines left.
type yamlParser struct {
	lines []yamlLine
	err   error
}

func (p *yamlParser) fail(at yamlLine, message string) {
	if p.err == nil {
		p.err = fmt.Errorf("line %d: %s", at.number, message)
	}
	p.lines = nil
}

// indexUnquoted returns the first offset outside quotes that matches, or len(s).
func indexUnquoted(s string, match func(int) bool) int {
	var quote byte
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case quote == '"' && c == '\\', quote == '\'' && strings.HasPrefix(s[i:], "''"):
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case (c == '"' || c == '\'') && (i == 0 || strings.IndexByte(" \t[{,", s[i-1]) >= 0):
			quote = c
		case match(i):
			return i
		}
	}
	return len(s)
}

func cutKey(s string) (key, value string, ok bool) {
	i := indexUnquoted(s, func(i int) bool { return s[i] == ':' && (i+1 == len(s) || s[i+1] == ' ' || s[i+1] == '\t') })
	if i == len(s) || s[0] == '[' || s[0] == '{' {
		return "", "", false
	}
	return unquote(strings.TrimSpace(s[:i])), strings.TrimSpace(s[i+1:]), true
}

func isItem(s string) bool { return s == "-" || strings.HasPrefix(s, "- ") }

var anchor = lazy.Regexp(`^&\S+\s*`)

// block reads the collection or the scalar that starts on the next line.
func (p *yamlParser) block(depth int) *Node {
	first := p.lines[0]
	if depth > maxDepth {
		p.fail(first, "nested too deeply")
		return nil
	}
	if isItem(first.text) {
		return p.sequence(first.indent, depth)
	}
	if _, _, ok := cutKey(first.text); !ok {
		p.lines = p.lines[1:]
		return p.inline(first, first.text, depth)
	}
	mapping := table()
	for len(p.lines) > 0 && p.lines[0].indent == first.indent {
		line := p.lines[0]
		key, value, ok := cutKey(line.text)
		if !ok {
			break
		}
		p.lines = p.lines[1:]
		if value = anchor().ReplaceAllString(value, ""); value != "" {
			mapping.set(key, p.inline(line, value, depth))
		} else if p.deeper(line) || len(p.lines) > 0 && p.lines[0].indent == line.indent && isItem(p.lines[0].text) {
			mapping.set(key, p.block(depth+1))
		}
	}
	return mapping
}

func (p *yamlParser) deeper(than yamlLine) bool {
	return len(p.lines) > 0 && p.lines[0].indent > than.indent
}

func (p *yamlParser) sequence(indent, depth int) *Node {
	list := &Node{kind: List}
	for len(p.lines) > 0 && p.lines[0].indent == indent && isItem(p.lines[0].text) {
		line := p.lines[0]
		if rest := strings.TrimSpace(line.text[1:]); rest != "" {
			p.lines[0] = yamlLine{line.number, indent + len(line.text) - len(rest), rest}
		} else {
			p.lines = p.lines[1:]
		}
		if p.deeper(line) {
			list.items = append(list.items, p.block(depth+1))
		}
	}
	return list
}

// inline reads a value that starts within a line, with the lines that continue it.
func (p *yamlParser) inline(line yamlLine, text string, depth int) *Node {
	parts, open := []string{text}, 0
	flow := text[0] == '[' || text[0] == '{'
	for {
		if last := parts[len(parts)-1]; flow {
			indexUnquoted(last, func(i int) bool { open += nesting(last[i]); return false })
		}
		if len(p.lines) == 0 || open <= 0 && !p.deeper(line) {
			break
		}
		parts, p.lines = append(parts, p.lines[0].text), p.lines[1:]
	}
	return p.flow(line, strings.Join(parts, " "), depth)
}

func nesting(c byte) int {
	switch c {
	case '[', '{':
		return 1
	case ']', '}':
		return -1
	}
	return 0
}

func (p *yamlParser) flow(line yamlLine, text string, depth int) *Node {
	if text == "" || nesting(text[0]) <= 0 {
		return scalar(unquote(text))
	}
	if depth > maxDepth || len(text) < 2 || nesting(text[len(text)-1]) >= 0 {
		p.fail(line, "a bracket is not closed")
		return nil
	}
	node := table()
	if text[0] == '[' {
		node = &Node{kind: List}
	}
	for rest := text[1 : len(text)-1]; strings.TrimSpace(rest) != ""; {
		open := 0
		end := indexUnquoted(rest, func(i int) bool { open += nesting(rest[i]); return open == 0 && rest[i] == ',' })
		item := strings.TrimSpace(rest[:end])
		rest = rest[min(end+1, len(rest)):]
		if node.kind == List {
			node.items = append(node.items, p.flow(line, item, depth+1))
		} else if key, value, ok := cutKey(item); ok {
			node.set(key, p.flow(line, value, depth+1))
		}
	}
	return node
}

func unquote(s string) string {
	if len(s) >= 2 && s[0] == '\'' && s[len(s)-1] == '\'' {
		return strings.ReplaceAll(s[1:len(s)-1], "''", "'")
	}
	if text, err := strconv.Unquote(s); err == nil && s[0] == '"' {
		return text
	}
	return s
}
