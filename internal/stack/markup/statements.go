package markup

import (
	"bytes"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// A Statement is a header or an assignment of a TOML document.
type Statement struct {
	Key      string // whole and dotted, from the document's top
	IsHeader bool
	// Text has its lines, and the comments and blank lines up to the next one.
	Text []byte
}

// Statements cuts a TOML document into parts that join up to it. The first has no Key. It is nil for a malformed one.
func Statements(src []byte) []Statement {
	const maxKey = 200 // each statement repeats its table's
	var parser unstable.Parser
	parser.Reset(src)
	all, table, start := []Statement{{}}, "", 0
	for parser.NextExpression() {
		e, at := parser.Expression(), -1
		var parts []string
		for key := e.Key(); key.Next(); {
			if parts = append(parts, string(key.Node().Data)); at < 0 {
				at = bytes.LastIndexByte(src[:key.Node().Raw.Offset], '\n') + 1
			}
		}
		s := Statement{Key: strings.Join(parts, "."), IsHeader: e.Kind != unstable.KeyValue}
		if s.IsHeader {
			table = s.Key[:min(len(s.Key), maxKey)] + "."
		} else {
			s.Key = table + s.Key
		}
		all[len(all)-1].Text, start = src[start:at], at
		all = append(all, s)
	}
	if all[len(all)-1].Text = src[start:]; parser.Error() != nil {
		return nil
	}
	return all
}
