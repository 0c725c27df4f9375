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
	root, err := b.jsonValue(dec, 0)
	if err == nil && root.Kind() != Table {
		return nil, errorAt(src, 0, "expected a JSON object")
	}
	return root, err
}

func (b *Budget) jsonValue(dec *json.Decoder, depth int) (*Node, error) {
	token, err := dec.Token()
	if err != nil {
		return nil, err
	}
	kind := List
	switch token {
	case nil:
		_, err := b.node(Missing, depth)
		return nil, err
	case json.Delim('{'):
		kind = Table
	case json.Delim('['):
	default:
		return b.scalar(fmt.Sprint(token))
	}
	node, err := b.node(kind, depth)
	if err != nil {
		return nil, err
	}
	for dec.More() {
		var key json.Token
		if kind == Table {
			if key, err = dec.Token(); err != nil {
				return nil, err
			}
		}
		value, err := b.jsonValue(dec, depth+1)
		if err != nil {
			return nil, err
		}
		if kind == Table {
			node.set(fmt.Sprint(key), value)
		} else {
			node.items = append(node.items, value)
		}
	}
	_, err = dec.Token()
	return node, err
}
