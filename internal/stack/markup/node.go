// Package markup reads the formats that manifests are written in: JSON, TOML,
// INI and the plain subset of YAML that settings files use. All give one tree.
// Input is UTF-8 with LF line ends.
package markup

import (
	"fmt"
	"strings"
)

// maxDepth bounds nesting, so that no input can exhaust the stack.
const maxDepth = 200

// Kind is the shape of a Node.
type Kind int

// The kinds. Numbers, booleans and dates are scalars, spelled as in the file.
const (
	Missing Kind = iota
	Scalar
	List
	Table
)

// A Node is a value in a document. A nil Node is a missing value, and every
// method works on it, so that look-ups can be chained.
type Node struct {
	kind   Kind
	text   string
	items  []*Node
	keys   []string
	fields map[string]*Node
}

func scalar(text string) *Node { return &Node{kind: Scalar, text: text} }
func table() *Node             { return &Node{kind: Table, fields: map[string]*Node{}} }

func (n *Node) set(key string, value *Node) {
	if _, ok := n.fields[key]; !ok {
		n.keys = append(n.keys, key)
	}
	n.fields[key] = value
}

// Kind returns the node's shape.
func (n *Node) Kind() Kind {
	if n == nil {
		return Missing
	}
	return n.kind
}

// Get follows keys through nested tables.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if n == nil {
			return nil
		}
		n = n.fields[key]
	}
	return n
}

// Text returns a scalar's text, and "" for anything else.
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	return n.text
}

// Keys returns a table's keys in the order of the file.
func (n *Node) Keys() []string {
	if n == nil {
		return nil
	}
	return n.keys
}

// Items returns a list's elements. Any other value counts as a list of one.
func (n *Node) Items() []*Node {
	switch n.Kind() {
	case Missing:
		return nil
	case List:
		return n.items
	default:
		return []*Node{n}
	}
}

// Texts returns the scalars among Items.
func (n *Node) Texts() []string {
	var texts []string
	for _, item := range n.Items() {
		if item.Kind() == Scalar {
			texts = append(texts, item.text)
		}
	}
	return texts
}

// errorAt words a syntax error at a byte offset of src.
func errorAt(src string, offset int, message string) error {
	return fmt.Errorf("line %d: %s", 1+strings.Count(src[:min(offset, len(src))], "\n"), message)
}
