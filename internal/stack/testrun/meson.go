package testrun

import (
	"strings"

	"github.com/sandbox/sandbox/internal/text/lazy"
)

var (
	mesonTest = lazy.Regexp(`^ *(\d+)/\d+ (.+?) +` +
		`(OK|FAIL|SKIP|IGNORED|EXPECTEDFAIL|UNEXPECTEDPASS|TIMEOUT|ERROR|INTERRUPT) +([\d.]+) ?s\b *(.*)$`)
	mesonSummary = lazy.Regexp(`^Ok: +\d+$`)
)

// mesonOutput reads what `meson test` prints. Lines with no summary do not count: another program's may look alike.
type mesonOutput struct {
	ledger  *ledger
	run     numbered
	current *Test
}

func (o *mesonOutput) read(line string) {
	if m := mesonTest().FindStringSubmatch(line); m != nil {
		if o.current = nil; o.run.byIndex[m[1]] != nil { // the summary lists failures again
			return
		}
		t := Test{Name: m[2], Status: Failed, DurationMs: milliseconds(m[4], "s"), Message: m[3] + " " + m[5] + "\n"}
		switch m[3] {
		case "OK":
			t.Status, t.Message = Passed, ""
		case "SKIP", "IGNORED", "EXPECTEDFAIL":
			t.Status = Skipped
		}
		o.current = o.run.set(o.ledger, "meson", m[1], t)
	} else if len(o.run.tests) > 0 && mesonSummary().MatchString(line) {
		o.run.enter(o.ledger, "meson")
		o.current = nil
	} else if strings.HasPrefix(line, "――――") && !strings.Contains(line, "✀") {
		o.current = nil
	} else if !strings.HasPrefix(line, ">>> ") && !strings.HasPrefix(line, "―") {
		o.run.explain(o.ledger, o.current, line)
	}
}
