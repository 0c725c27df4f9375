package testrun

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/text/lazy"
)

var (
	bunFile    = lazy.Regexp(`^(?:::group::)?(\S.*\.[cm]?[jt]sx?):$`)
	bunTest    = lazy.Regexp(`^\((pass|fail|skip|todo)\) (.*?)(?: \[([\d.]+)ms\])?$`)
	bunRecap   = lazy.Regexp(`^\d+ tests? (failed|skipped|todo):$`)
	bunCount   = lazy.Regexp(`^ *(\d{1,9}) (pass|fail|skip|todo)$`)
	bunSummary = lazy.Regexp(`^Ran \d+ tests? across \d+ files?`)
)

// bunOutput reads what `bun test` prints on stderr, where a failure's text comes before its name.
type bunOutput struct {
	ledger *ledger
	next   Test
	// open is set from the first test to the summary, and recap while tests are listed again.
	open, recap    bool
	listed, stated Counts
}

func (b *bunOutput) read(line string) {
	l := b.ledger
	if l.bunRan = l.bunRan || strings.HasPrefix(line, "bun test v"); line == "" {
		return
	}
	statuses := func(word string) Status {
		return cmp.Or(map[string]Status{"pass": Passed, "fail": Failed}[word], Skipped)
	}
	if line[len(line)-1] == ':' && bunFile().MatchString(line) {
		b.next = Test{File: l.relative(l.dir, bunFile().FindStringSubmatch(line)[1])}
	} else if b.next.File == "" && !l.bunRan {
		return
	} else if m := bunTest().FindStringSubmatch(line); m != nil && !b.recap {
		t := b.next
		if t.Name, t.Status, t.DurationMs = m[2], statuses(m[1]), milliseconds(m[3], "ms"); t.Status != Failed {
			t.Message, t.Line = "", 0
		}
		l.add(Place{"bun", t.File}, t)
		*b.listed.of(t.Status)++
		b.next, b.open = Test{File: t.File}, true
	} else if bunRecap().MatchString(line) {
		b.recap = b.open
	} else if m := bunCount().FindStringSubmatch(line); m != nil {
		n, _ := strconv.Atoi(m[1]) // digits
		*b.stated.of(statuses(m[2])) += n
	} else if bunSummary().MatchString(line) { // some modes list only failures
		l.ran("bun")
		l.Counts.Passed += max(b.stated.Passed-b.listed.Passed, 0)
		l.Counts.Failed += max(b.stated.Failed-b.listed.Failed, 0)
		l.Counts.Skipped += max(b.stated.Skipped-b.listed.Skipped, 0)
		*b = bunOutput{ledger: l}
		l.bunEnded = true
	} else if _, frame, ok := strings.Cut(line, path.Base(b.next.File)+":"); ok && b.next.Line == 0 {
		_, _ = fmt.Sscanf(frame, "%d", &b.next.Line) // else there is none
	} else if strings.HasPrefix(line, "error: ") || b.next.Message != "" && b.next.Line == 0 {
		grow(&b.next.Message, line)
	}
}

func (b *bunOutput) end() {
	if b.open || b.ledger.bunRan && !b.ledger.bunEnded && b.next.File != "" {
		b.ledger.unfinished("bun")
	}
}
