package stack

import "github.com/sandbox/sandbox/internal/lazy"

var testTarget = lazy.Regexp(`(?m)^(?:[\w./-]+ +)*(tests?|check)(?: +[\w./-]+)* *::?(?:[^=]|$)`)

// MakeSuite returns the suite that the top Makefile has a target for, if it has one.
func (r *Repo) MakeSuite() (suite Suite, found bool) {
	const maxTargets = 8
	files := r.Small(MaxManifestBytes, "GNUmakefile", "makefile", "Makefile")
	if len(files) == 0 {
		return suite, false
	}
	for _, m := range testTarget().FindAllStringSubmatch(r.Text(files[0]), maxTargets) {
		if !found || m[1] == "test" {
			suite, found = Suite{Dir: ".", Command: "make " + m[1], From: files[0]}, true
		}
	}
	return suite, found
}
