// Package markup reads the formats that manifests are written in: JSON, TOML,
// YAML and INI. All give one kind of tree, since a manifest's fields take many
// shapes. Input is UTF-8 with LF line ends.
package markup

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Limits that keep a hostile document within bounded memory and stack.
const (
	maxDepth = 200
	// maxValues is for all the documents of one Budget.
	maxValues = 500_000
	// maxSource is for TOML and YAML, whose parsers hold a hundred times as much.
	maxSource = 1 << 20
)

var (
	errTooDeep  = errors.New("nested too deeply")
	errTooMany  = fmt.Errorf("the manifests hold more than the limit of %d values", maxValues)
	errTooLarge = fmt.Errorf("larger than the limit of %d MiB", maxSource>>20)
)

// A Budget counts the values that documents have been given. Its zero value is ready.
type Budget struct {
	used int
	// fault is the first of the document that is being read. Each reader's loops end at it.
	fault error
}

// A Format reads a document.
type Format func(src string, b *Budget) (*Node, error)

// Lenient reads a document with a budget of its own, and is nil for a malformed one.
func Lenient(format Format, src string) *Node {
	doc, _ := format(src, new(Budget))
	return doc
}

func (b *Budget) fail(err error) { b.fault = cmp.Or(b.fault, err) }

// result ends a document.
func (b *Budget) result(root *Node) (*Node, error) {
	if err := b.fault; err != nil {
		b.fault = nil
		return nil, err
	}
	return root, nil
}

func (b *Budget) node(kind Kind, depth int) *Node {
	if b.used++; b.used > maxValues {
		b.fail(errTooMany)
	} else if depth > maxDepth {
		b.fail(errTooDeep)
	}
	return &Node{kind: kind}
}

// Kind is the shape of a Node.
type Kind uint8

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
	kind  Kind
	text  string
	items []*Node // a list's elements, or the value of each key
	keys  []string
	index map[string]int // of keys, once they are too many to search
}

func (n *Node) find(key string) int {
	if n.index == nil {
		return slices.Index(n.keys, key)
	}
	if i, ok := n.index[key]; ok {
		return i
	}
	return -1
}

func (n *Node) set(key string, value *Node) {
	const few = 16
	if i := n.find(key); i >= 0 {
		n.items[i] = value
		return
	}
	n.keys, n.items = append(n.keys, key), append(n.items, value)
	if len(n.keys) == few {
		n.index = map[string]int{}
	}
	for i := len(n.index); n.index != nil && i < len(n.keys); i++ {
		n.index[n.keys[i]] = i
	}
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
		i := n.find(key)
		if i < 0 {
			return nil
		}
		n = n.items[i]
	}
	return n
}

// Select returns one list of the Items at each of the dotted paths, in which * is any key.
func (n *Node) Select(paths ...string) *Node {
	list := &Node{kind: List}
	for _, dotted := range paths {
		n.collect(strings.Split(dotted, "."), list)
	}
	return list
}

func (n *Node) collect(keys []string, list *Node) {
	switch {
	case len(keys) == 0:
		list.items = append(list.items, n.Items()...)
	case keys[0] == "*":
		for _, value := range n.Values() {
			value.collect(keys[1:], list)
		}
	default:
		n.Get(keys[0]).collect(keys[1:], list)
	}
}

// HasAny reports whether a table has a value for one of the keys.
func (n *Node) HasAny(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return n.Get(key) != nil })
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

// Values returns a table's values in the order of its Keys.
func (n *Node) Values() []*Node {
	if n.Kind() != Table {
		return nil
	}
	return n.items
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
