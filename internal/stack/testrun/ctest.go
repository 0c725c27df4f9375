package testrun

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sandbox/sandbox/internal/text/lazy"
)

var (
	ctestTest    = lazy.Regexp(`^ *(?:\d+/\d+)? +Test +#(\d+): (.+?) \.+ *(Passed|.*\*\*\*.*?) *([\d.]+) sec$`)
	ctestStart   = lazy.Regexp(`^ +Start +\d+: `)
	ctestSummary = lazy.Regexp(`^\d+% tests passed|^No tests were found`)
	ctestFailed  = lazy.Regexp(`, [1-9]\d* tests? failed`)
	// cLocation matches where assert() and the usual C and C++ frameworks place a failure.
	cLocation = lazy.Regexp(`(\S+\.(?:c|cc|cpp|cxx|h|hpp))[:(](\d+)\)?: ?` +
		`(?:Failure|FAIL|ERROR|FATAL|error|fatal|.*Assertion)`)
)

// A numbered run holds its tests until it ends, since a later line may replace a test's result.
type numbered struct {
	tests   []*Test
	byIndex map[string]*Test
	held    int
}

func (n *numbered) set(l *ledger, runner string, index string, t Test) *Test {
	if n.byIndex[index] == nil {
		if n.held += testOverhead + len(index) + maxLine/8 + len(t.Name); n.held > 2*maxHeld {
			l.add(Place{runner, l.dir}, t)
			return nil
		}
		if n.byIndex == nil {
			n.byIndex = map[string]*Test{}
		}
		n.byIndex[index] = &Test{}
		n.tests = append(n.tests, n.byIndex[index])
	}
	*n.byIndex[index] = t
	return n.byIndex[index]
}

// explain adds a line of a failed test's output to its message, which starts at the failure if that is found.
func (n *numbered) explain(l *ledger, t *Test, line string) {
	if t == nil || t.Status != Failed || n.held > maxHeld {
		return
	}
	if m := cLocation().FindStringSubmatch(line); m != nil && t.Line == 0 {
		t.File, t.Message = cmp.Or(l.relative(l.dir, m[1]), l.relative(l.dir, strings.TrimLeft(m[1], "./"))), ""
		_, _ = fmt.Sscan(m[2], &t.Line) // digits
	}
	if len(t.Message) < maxMessage {
		n.held += len(line)
		grow(&t.Message, line)
	}
}

func (n *numbered) enter(l *ledger, runner string) {
	l.ran(runner)
	for _, t := range n.tests {
		l.add(Place{runner, l.dir}, *t)
	}
	*n = numbered{}
}

// ctestOutput reads what CTest prints: `make test` runs it by its whole path, which no hook reaches.
type ctestOutput struct {
	ledger *ledger
	// depth is above 1 within the output of a test that runs CTest.
	depth   int
	run     numbered
	current *Test
	started bool
}

func (c *ctestOutput) read(line string) {
	switch {
	case strings.HasPrefix(line, "Test project /"):
		if c.current == nil && len(c.run.tests) == 0 { // the last found none, and said so on stderr
			c.depth = 0
		}
		c.depth++
	case c.depth == 0:
	case ctestSummary().MatchString(line):
		if c.depth--; c.depth == 0 {
			before := c.ledger.Counts.Failed
			if c.run.enter(c.ledger, "ctest"); c.ledger.Counts.Failed == before && ctestFailed().MatchString(line) {
				c.ledger.broke(Place{"ctest", c.ledger.dir}, "ctest", line)
			}
			c.current, c.started = nil, false
		}
	case c.depth > 1:
	case ctestStart().MatchString(line):
		c.current, c.started = nil, true
	default:
		m := ctestTest().FindStringSubmatch(line)
		if m == nil {
			c.run.explain(c.ledger, c.current, line)
			return
		}
		t := Test{Name: m[2], Status: Failed, DurationMs: milliseconds(m[4], "s")}
		grow(&t.Message, strings.ReplaceAll(m[3], "***", " "))
		if m[3] == "Passed" {
			t.Status, t.Message = Passed, ""
		} else if m[3] == "***Skipped" || strings.Contains(m[3], "(Disabled)") {
			t.Status = Skipped
		}
		c.current = c.run.set(c.ledger, "ctest", m[1], t)
	}
}

func (c *ctestOutput) end() {
	if c.depth == 0 {
		return
	}
	// With every test disabled, or none, there is no summary.
	if c.started && (c.current == nil || c.current.Status != Skipped) {
		c.ledger.unfinished("ctest")
	}
	c.run.enter(c.ledger, "ctest")
}
