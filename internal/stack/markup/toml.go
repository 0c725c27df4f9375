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
		var err error
		switch e := parser.Expression(); e.Kind {
		case unstable.KeyValue:
			err = b.tomlAssign(section, e, 0)
		case unstable.Table, unstable.ArrayTable:
			section, err = b.tomlSection(root, e)
		}
		if err != nil {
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
func (b *Budget) tomlParent(table *Node, e *unstable.Node, depth int) (parent *Node, name string, err error) {
	for key := e.Key(); key.Next(); depth++ {
		if name = string(key.Node().Data); key.IsLast() {
			break
		}
		if table, err = b.tomlChild(table, name, Table, depth); err != nil {
			return nil, "", err
		}
	}
	return table, name, nil
}

// tomlChild returns a table's child, which it makes if need be. Where a table is
// wanted, a list of them stands for its last.
func (b *Budget) tomlChild(table *Node, name string, kind Kind, depth int) (child *Node, err error) {
	switch child = table.Get(name); {
	case child == nil:
		child, err = b.node(kind, depth)
		table.set(name, child)
		return child, err
	case kind == Table && child.kind == List && len(child.items) > 0:
		child = child.items[len(child.items)-1]
	}
	if child.kind != kind {
		return nil, errDefinedTwice(name)
	}
	return child, nil
}

func errDefinedTwice(name string) error { return fmt.Errorf("%.60q is defined twice", name) }

func (b *Budget) tomlSection(root *Node, e *unstable.Node) (*Node, error) {
	parent, name, err := b.tomlParent(root, e, 0)
	if err != nil {
		return nil, err
	}
	if e.Kind == unstable.Table {
		return b.tomlChild(parent, name, Table, 0)
	}
	list, err := b.tomlChild(parent, name, List, 0)
	if err != nil {
		return nil, err
	}
	section, err := b.node(Table, 0)
	list.items = append(list.items, section)
	return section, err
}

func (b *Budget) tomlAssign(table *Node, e *unstable.Node, depth int) error {
	parent, name, err := b.tomlParent(table, e, depth)
	if err != nil {
		return err
	}
	if parent.Get(name) != nil {
		return errDefinedTwice(name)
	}
	value, err := b.tomlValue(e.Value(), depth+1)
	parent.set(name, value)
	return err
}

func (b *Budget) tomlValue(value *unstable.Node, depth int) (*Node, error) {
	kind := Table
	if value.Kind == unstable.Array {
		kind = List
	} else if value.Kind != unstable.InlineTable {
		return b.scalar(string(value.Data))
	}
	node, err := b.node(kind, depth)
	for children := value.Children(); err == nil && children.Next(); {
		if kind == Table {
			err = b.tomlAssign(node, children.Node(), depth)
			continue
		}
		var item *Node
		item, err = b.tomlValue(children.Node(), depth+1)
		node.items = append(node.items, item)
	}
	return node, err
}
