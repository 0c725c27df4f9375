package markup

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"
)

// YAML reads a file's first document. A null is a missing value, and an alias
// counts against the budget each time that it is used.
func YAML(src string, b *Budget) (*Node, error) {
	if len(src) > maxSource {
		return nil, errTooLarge
	}
	var doc yaml.Node
	if err := yaml.Unmarshal(validUTF8(src), &doc); err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if len(doc.Content) == 0 {
		return &Node{kind: Table}, nil
	}
	return b.yamlValue(doc.Content[0], 0)
}

// validUTF8 keeps a byte of another encoding, mostly in a comment, from costing the whole file.
func validUTF8(src string) []byte {
	return []byte(strings.ToValidUTF8(src, "?"))
}

func (b *Budget) yamlValue(y *yaml.Node, depth int) (*Node, error) {
	kind := List
	switch y.Kind {
	case yaml.AliasNode:
		return b.yamlValue(y.Alias, depth+1)
	case yaml.ScalarNode:
		if n, err := b.scalar(y.Value); err != nil || y.Tag != "!!null" {
			return n, err
		}
		return nil, nil
	case yaml.MappingNode:
		kind = Table
	}
	node, err := b.node(kind, depth)
	if err != nil {
		return nil, err
	}
	for i, child := range y.Content {
		if kind == Table && i%2 == 0 {
			continue
		}
		value, err := b.yamlValue(child, depth+1)
		switch {
		case err != nil:
			return nil, err
		case kind == List:
			node.items = append(node.items, value)
		case y.Content[i-1].Tag == "!!merge":
			node.merge(value)
		default:
			node.set(y.Content[i-1].Value, value)
		}
	}
	return node, nil
}

// merge adds the keys of tables that n does not have.
func (n *Node) merge(tables *Node) {
	for _, table := range tables.Items() {
		for _, key := range table.Keys() {
			if n.find(key) < 0 {
				n.set(key, table.Get(key))
			}
		}
	}
}
