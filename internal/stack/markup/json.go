package markup

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// JSON reads a document that is one object. A null is a missing value.
func JSON(src string) (*Node, error) {
	// The token reader lets some faults pass, so validate first.
	var syntax *json.SyntaxError
	if err := json.Unmarshal([]byte(src), new(json.RawMessage)); errors.As(err, &syntax) {
		return nil, errorAt(src, int(syntax.Offset), syntax.Error())
	}
	dec := json.NewDecoder(strings.NewReader(src))
	dec.UseNumber()
	root, err := jsonValue(dec, 0)
	if err == nil && root.Kind() != Table {
		return nil, errorAt(src, 0, "expected a JSON object")
	}
	return root, err
}

func jsonValue(dec *json.Decoder, depth int) (*Node, error) {
	if depth > maxDepth {
		return nil, errors.New("nested too deeply")
	}
	token, err := dec.Token()
	if err != nil || token == nil {
		return nil, err
	}
	var node *Node
	switch token {
	case json.Delim('{'):
		node = table()
	case json.Delim('['):
		node = &Node{kind: List}
	default:
		return scalar(fmt.Sprint(token)), nil
	}
	for dec.More() {
		var key json.Token
		if node.kind == Table {
			if key, err = dec.Token(); err != nil {
				return nil, err
			}
		}
		value, err := jsonValue(dec, depth+1)
		if err != nil {
			return nil, err
		}
		if node.kind == Table {
			node.set(fmt.Sprint(key), value)
		} else {
			node.items = append(node.items, value)
		}
	}
	_, err = dec.Token()
	return node, err
}
