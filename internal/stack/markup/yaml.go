package markup

import (
	"cmp"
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
	return b.result(b.yamlValue(doc.Content[0], 0))
}

// validUTF8 keeps a byte of another encoding, mostly in a comment, from costing the whole file.
func validUTF8(src string) []byte {
	return []byte(strings.ToValidUTF8(src, "?"))
}

func (b *Budget) yamlValue(y *yaml.Node, depth int) *Node {
	y = cmp.Or(y.Alias, y)
	node := b.node(List, depth)
	switch y.Kind {
	case yaml.ScalarNode:
		if y.Tag == "!!null" {
			return nil
		}
		node.kind, node.text = Scalar, y.Value
	case yaml.MappingNode:
		node.kind = Table
		for i := 1; i < len(y.Content) && b.fault == nil; i += 2 {
			if key, value := y.Content[i-1], b.yamlValue(y.Content[i], depth+1); key.Tag == "!!merge" {
				node.merge(value)
			} else {
				node.set(key.Value, value)
			}
		}
	default:
		for i := 0; i < len(y.Content) && b.fault == nil; i++ {
			node.items = append(node.items, b.yamlValue(y.Content[i], depth+1))
		}
	}
	return node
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
