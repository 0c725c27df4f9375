package markup

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// JSON reads a document that is one object. A null is a missing value.
func JSON(src string, b *Budget) (*Node, error) {
	// The token reader lets some faults pass, so validate first.
	var syntax *json.SyntaxError
	if err := json.Unmarshal([]byte(src), &struct{}{}); errors.As(err, &syntax) {
		return nil, errorAt(src, int(syntax.Offset), syntax.Error())
	}
	dec := json.NewDecoder(strings.NewReader(src))
	dec.UseNumber()
	root := b.jsonValue(dec, 0)
	if root.Kind() != Table {
		b.fail(errorAt(src, 0, "expected a JSON object"))
	}
	return b.result(root)
}

func (b *Budget) jsonValue(dec *json.Decoder, depth int) *Node {
	next := func() json.Token {
		token, err := dec.Token()
		b.fail(err)
		return token
	}
	node := b.node(List, depth)
	switch token := next(); token {
	case nil:
		return nil
	case json.Delim('{'):
		for node.kind = Table; b.fault == nil && dec.More(); {
			key := fmt.Sprint(next())
			node.set(key, b.jsonValue(dec, depth+1))
		}
	case json.Delim('['):
		for b.fault == nil && dec.More() {
			node.items = append(node.items, b.jsonValue(dec, depth+1))
		}
	default:
		node.kind, node.text = Scalar, fmt.Sprint(token)
		return node
	}
	next() // the closing bracket
	return node
}
