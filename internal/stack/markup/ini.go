package markup

import (
	"strings"

	"github.com/sandbox/sandbox/internal/text/lazy"
)

var comment = lazy.Regexp(`(^|\s)#.*`)

// Lines reads texts as pip reads a list: without comments and blank lines, and joined where they are continued.
func Lines(texts ...string) (lines []string) {
	text := comment().ReplaceAllString(strings.Join(texts, "\n"), "$1")
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// INI reads Python's configparser format into a table of sections. Each value
// is the list of its lines. What is neither a section nor a setting is ignored.
func INI(src string, b *Budget) (*Node, error) {
	root, section := &Node{kind: Table}, &Node{kind: Table}
	var value *Node
	keyIndent := 0
	for line := range strings.Lines(src) {
		text := strings.TrimSpace(line)
		if b.used += 2; b.used > maxValues {
			return nil, errTooMany
		}
		switch {
		case text == "" || text[0] == '#' || text[0] == ';':
			continue
		case value != nil && indentOf(line) > keyIndent:
		case text[0] == '[':
			name, _, _ := strings.Cut(text[1:], "]")
			section, value = &Node{kind: Table}, nil
			root.set(name, section)
			continue
		default:
			split := strings.IndexAny(text, "=:")
			if split < 0 {
				continue
			}
			value, keyIndent = &Node{kind: List}, indentOf(line)
			section.set(strings.TrimSpace(text[:split]), value)
			text = strings.TrimSpace(text[split+1:])
		}
		if text != "" {
			value.items = append(value.items, &Node{kind: Scalar, text: text})
		}
	}
	return root, nil
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
