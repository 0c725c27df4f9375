package markup

import (
	"errors"
	"fmt"

	"github.com/pelletier/go-toml/v2/unstable"
)

// TOML reads a document. It uses the library's parser and not its decoder,
// which keeps neither the order of keys nor linear time.
func TOML(src string, b *Budget) (*Node, error) {
	if len(src) > maxSource {
		return nil, errTooLarge
	}
	var parser unstable.Parser
	parser.Reset(validUTF8(src))
	root := &Node{kind: Table}
	for section := root; parser.NextExpression(); {
		switch e := parser.Expression(); e.Kind {
		case unstable.KeyValue:
			b.tomlAssign(section, e, 0)
		case unstable.Table, unstable.ArrayTable:
			section = b.tomlSection(root, e)
		}
		if _, err := b.result(root); err != nil {
			key := parser.Expression().Key()
			key.Next()
			return nil, errorAt(string(parser.Data()), int(key.Node().Raw.Offset), err.Error())
		}
	}
	if syntax := (*unstable.ParserError)(nil); errors.As(parser.Error(), &syntax) {
		return nil, errorAt(string(parser.Data()), cap(parser.Data())-cap(syntax.Highlight), syntax.Message)
	}
	return root, nil
}

// tomlParent follows a dotted key, and returns the table that holds its last part.
func (b *Budget) tomlParent(table *Node, e *unstable.Node, depth int) (parent *Node, name string) {
	for key := e.Key(); key.Next() && b.fault == nil; depth++ {
		if name = string(key.Node().Data); !key.IsLast() {
			table = b.tomlChild(table, name, Table, depth)
		}
	}
	return table, name
}

// tomlChild returns a table's child, which it makes if need be. Where a table is
// wanted, a list of them stands for its last.
func (b *Budget) tomlChild(table *Node, name string, kind Kind, depth int) *Node {
	child := table.Get(name)
	if child == nil {
		child = b.node(kind, depth)
		table.set(name, child)
	} else if kind == Table && child.kind == List && len(child.items) > 0 {
		child = child.items[len(child.items)-1]
	}
	if child.kind != kind {
		b.fail(errDefinedTwice(name))
	}
	return child
}

func errDefinedTwice(name string) error { return fmt.Errorf("%.60q is defined twice", name) }

func (b *Budget) tomlSection(root *Node, e *unstable.Node) *Node {
	parent, name := b.tomlParent(root, e, 0)
	if e.Kind == unstable.Table {
		return b.tomlChild(parent, name, Table, 0)
	}
	list, section := b.tomlChild(parent, name, List, 0), b.node(Table, 0)
	list.items = append(list.items, section)
	return section
}

func (b *Budget) tomlAssign(table *Node, e *unstable.Node, depth int) {
	parent, name := b.tomlParent(table, e, depth)
	if parent.Get(name) != nil {
		b.fail(errDefinedTwice(name))
	}
	parent.set(name, b.tomlValue(e.Value(), depth+1))
}

func (b *Budget) tomlValue(value *unstable.Node, depth int) *Node {
	node := b.node(List, depth)
	switch children := value.Children(); value.Kind {
	case unstable.InlineTable:
		for node.kind = Table; b.fault == nil && children.Next(); {
			b.tomlAssign(node, children.Node(), depth)
		}
	case unstable.Array:
		for b.fault == nil && children.Next() {
			node.items = append(node.items, b.tomlValue(children.Node(), depth+1))
		}
	default:
		node.kind, node.text = Scalar, string(value.Data)
	}
	return node
}
