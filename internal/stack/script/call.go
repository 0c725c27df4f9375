package script

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Call is one simple command.
type Call struct {
	// Words are without their quotes, and begin at the program: what only wraps it,
	// such as env or timeout, is left out. An expansion stays as it was written.
	Words []string
	// Dir is where the script's cd commands have led.
	Dir string
	// Output is the file that it is redirected to, if any.
	Output string

	stmt    *syntax.Stmt
	expr    *syntax.CallExpr
	dropped bool
}

func newCall(stmt *syntax.Stmt, dir string) *Call {
	expr, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(expr.Args) == 0 {
		return nil
	}
	c := &Call{Dir: dir, stmt: stmt, expr: expr}
	for _, word := range expr.Args {
		c.Words = append(c.Words, unquoted(word.Parts))
	}
	c.Words = c.Words[wrapping(c.Words):]
	for _, redirect := range stmt.Redirs {
		if redirect.Op == syntax.RdrOut || redirect.Op == syntax.AppOut {
			c.Output = unquoted(redirect.Word.Parts)
		}
	}
	return c
}

func unquoted(parts []syntax.WordPart) string {
	var b strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			b.WriteString(part.Value)
		case *syntax.SglQuoted:
			b.WriteString(part.Value)
		case *syntax.DblQuoted:
			b.WriteString(unquoted(part.Parts))
		default:
			b.WriteString(printed(part))
		}
	}
	return b.String()
}

// wrappers run the command that follows their flags, variables and durations.
var wrappers = []string{"env", "cross-env", "exec", "time", "timeout", "nice", "nohup", "xvfb-run"}

// wrapping counts the words before the program. It leaves at least one.
func wrapping(words []string) (n int) {
	for n < len(words)-1 && slices.Contains(wrappers, words[n]) {
		n++
		for n < len(words)-1 && (strings.Contains(words[n], "=") || strings.IndexAny(words[n], "-0123456789") == 0) {
			n++
		}
	}
	return n
}

// Program is the name of what the call runs, without its folder.
func (c *Call) Program() string { return path.Base(c.Words[0]) }

// Operands are the words after the program that are no flags.
func (c *Call) Operands() []string {
	return slices.DeleteFunc(slices.Clone(c.Words[1:]), func(word string) bool { return strings.HasPrefix(word, "-") })
}

// From returns the part of the call that begins at Words[i], to be read but not changed.
func (c *Call) From(i int) *Call { return &Call{Words: c.Words[i:]} }

// Has reports whether one of the flags is among the words, alone or with =VALUE.
func (c *Call) Has(flags ...string) bool {
	return slices.ContainsFunc(c.Words, func(word string) bool {
		name, _, _ := strings.Cut(word, "=")
		return slices.Contains(flags, name)
	})
}

// Values returns each of those flags that is given, joined to its value by =.
func (c *Call) Values(flags ...string) (given []string) {
	for i, word := range c.Words {
		switch name, _, joined := strings.Cut(word, "="); {
		case !slices.Contains(flags, name):
		case joined:
			given = append(given, word)
		case i+1 < len(c.Words):
			given = append(given, word+"="+c.Words[i+1])
		}
	}
	return given
}

// Replace puts plain words in the place of Words[from:to]. At least one word must remain.
func (c *Call) Replace(from, to int, words ...string) {
	offset := len(c.expr.Args) - len(c.Words)
	var nodes []*syntax.Word
	for _, word := range words {
		nodes = append(nodes, &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: word}}})
	}
	c.expr.Args = slices.Replace(c.expr.Args, offset+from, offset+to, nodes...)
	c.Words = slices.Replace(c.Words, from, to, words...)
}

// Drop takes the call out of its script, as if it had done nothing and succeeded.
func (c *Call) Drop() {
	c.dropped, c.stmt.Redirs, c.stmt.Background = true, nil, false
	c.stmt.Cmd = &syntax.CallExpr{Args: []*syntax.Word{{Parts: []syntax.WordPart{&syntax.Lit{Value: "true"}}}}}
}
