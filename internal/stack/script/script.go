// Package script reads the shell text in a repository's workflows, Makefiles and
// manifests, and writes it out again without some of its commands. It runs nothing.
package script

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxBytes bounds a script, and with it the parser's depth.
const maxBytes = 32 << 10

// A Script is parsed shell text. A nil Script has no calls.
type Script struct {
	file  *syntax.File
	calls []*Call
}

// Parse reads src as Bash does. It returns nil for text that is malformed or too long.
func Parse(src string) *Script {
	if len(src) > maxBytes {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(src), "")
	if err != nil {
		return nil
	}
	s := &Script{file: file}
	s.collect(file.Stmts, ".")
	return s
}

// collect adds the calls in stmts, and follows each cd.
func (s *Script) collect(stmts []*syntax.Stmt, dir string) {
	for _, top := range stmts {
		syntax.Walk(top, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.Word:
				return false // a substitution is a value, and no step
			case *syntax.Subshell:
				s.collect(node.Stmts, dir)
				return false
			case *syntax.Stmt:
				if call := newCall(node, dir); call != nil {
					if s.calls = append(s.calls, call); len(call.Words) == 2 && call.Words[0] == "cd" {
						dir = path.Join(dir, call.Words[1])
					}
				}
			}
			return true
		})
	}
}

// Calls returns the simple commands in the order of the text.
func (s *Script) Calls() []*Call {
	if s == nil {
		return nil
	}
	return s.calls
}

// Waits reports whether the script sleeps or loops until something happens.
func (s *Script) Waits() (waits bool) {
	syntax.Walk(s.file, func(node syntax.Node) bool {
		_, loops := node.(*syntax.WhileClause)
		waits = waits || loops
		return true
	})
	return waits || slices.ContainsFunc(s.calls, func(c *Call) bool {
		return c.Program() == "sleep" || strings.Contains(strings.Join(c.Words[:min(len(c.Words), 3)], " "), "wait")
	})
}

// String returns the script on one line where it can, without what was dropped.
func (s *Script) String() string { return printed(&syntax.File{Stmts: s.kept()}) }

// kept returns the statements that are left with something to do.
func (s *Script) kept() (stmts []*syntax.Stmt) {
	for _, stmt := range s.file.Stmts {
		if stmt = s.pruned(stmt); stmt != nil {
			stmts = append(stmts, stmt)
		}
	}
	return stmts
}

// pruned is nil for a statement that is left with nothing to do.
func (s *Script) pruned(stmt *syntax.Stmt) *syntax.Stmt {
	if slices.ContainsFunc(s.calls, func(c *Call) bool { return c.stmt == stmt && c.dropped }) {
		return nil
	}
	both, ok := stmt.Cmd.(*syntax.BinaryCmd)
	if !ok || both.Op != syntax.AndStmt || stmt.Background {
		return stmt
	}
	switch x, y := s.pruned(both.X), s.pruned(both.Y); {
	case x == nil:
		return y
	case y == nil:
		return x
	default:
		return &syntax.Stmt{Cmd: &syntax.BinaryCmd{Op: both.Op, X: x, Y: y}}
	}
}

// IsChain reports whether the script is one command, or several joined by &&, with no
// redirection or expansion of Bash's own. Any shell then runs it alike, and
// arguments at its end go to its last command.
func (s *Script) IsChain() bool {
	if kept := s.kept(); len(kept) != 1 || !isChain(kept[0]) {
		return false
	}
	_, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(s.String()), "")
	return err == nil
}

func isChain(stmt *syntax.Stmt) bool {
	if stmt.Background || stmt.Negated || len(stmt.Redirs) > 0 {
		return false
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		return !slices.ContainsFunc(cmd.Args, func(word *syntax.Word) bool {
			return word.Lit() == "source" || strings.Contains(word.Lit(), "{")
		})
	case *syntax.BinaryCmd:
		return cmd.Op == syntax.AndStmt && isChain(cmd.X) && isChain(cmd.Y)
	}
	return false
}

func printed(node syntax.Node) string {
	var b strings.Builder
	_ = syntax.NewPrinter(syntax.SingleLine(true)).Print(&b, node) // a Builder takes every write
	return strings.TrimSpace(b.String())
}
