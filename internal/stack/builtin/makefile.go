package builtin

import (
	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/stack"
)

var testTarget = lazy.Regexp(`(?m)^(?:[\w./-]+ +)*(tests?|check)(?: +[\w./-]+)* *::?(?:[^=]|$)`)

// addMakeSuite covers a repository whose stacks name no tests. Where they do, a
// Makefile's target mostly runs those, after linters that it would download.
func addMakeSuite(r *stack.Repo) {
	files := r.Small(stack.MaxManifestBytes, "GNUmakefile", "makefile", "Makefile")
	if len(r.Plan.Suites) > 0 || len(files) == 0 {
		return
	}
	const maxTargets = 8
	target := ""
	for _, m := range testTarget().FindAllStringSubmatch(r.Text(files[0]), maxTargets) {
		if target == "" || m[1] == "test" {
			target = m[1]
		}
	}
	if target != "" {
		r.Plan.Suites = []stack.Suite{{Dir: ".", Command: "make " + target, From: files[0]}}
	}
}
