package testrun

import (
	"cmp"
	"path"
	"strings"

	"github.com/sandbox/sandbox/internal/text/lazy"
)

// Go's tests are reported by hooks/go-test.sh. A package that does not build never gets there.

const maxGoPackages = 2000

var (
	goBuildFailure = lazy.Regexp(`^FAIL\s+(\S+) \[(build|setup) failed\]$`)
	goCrash        = lazy.Regexp(`(?m)^(panic|fatal error): |^the test did not finish`)
	goError        = lazy.Regexp(`^\S+\.go:\d+:\d+: `)
)

type goBuilds struct {
	ledger *ledger
	failed []string // import paths
}

func (g *goBuilds) read(line string) {
	if m := goBuildFailure().FindStringSubmatch(line); m != nil && len(g.failed) < maxGoPackages {
		g.failed = append(g.failed, m[1])
	} else if g.ledger.goError == "" && strings.Contains(line, ".go:") && goError().MatchString(line) {
		g.ledger.goError = line
	}
}

// end leaves out packages of other modules, which are those of a run within a test.
func (g *goBuilds) end() {
	for _, pkg := range g.failed {
		for module := pkg; module != "." && module != "/"; module = path.Dir(module) {
			if dir, ours := g.ledger.goModules[module]; ours {
				folder := cmp.Or(g.ledger.relative(dir, "."+strings.TrimPrefix(pkg, module)), dir)
				g.ledger.broke(Place{"go", folder}, "building "+pkg, g.ledger.goError)
				break
			}
		}
	}
}

// readGoModules reads lines of a module's path and its folder.
func readGoModules(l *ledger, r report) error {
	return eachLine(r, func(line string) error {
		module, dir, _ := strings.Cut(line, " ")
		if dir = l.relative(".", dir); dir != "" && len(module) < maxName && len(l.goModules) < maxGoPackages {
			l.goModules[strings.Clone(module)] = dir
		}
		return nil
	})
}
