package testrun

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

var (
	libtestStart  = lazy.Regexp(`^running \d+ tests?$`)
	libtestTest   = lazy.Regexp(`^test (.+?)(?: - should panic| - compile fail| - compile)? +\.\.\.(?: (.*))?$`)
	libtestResult = lazy.Regexp(`^test result: \w+\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ignored`)
	libtestOutput = lazy.Regexp(`^---- (.+?)(?: stdout)? ----$`)
	rustPanic     = lazy.Regexp(`thread '(.+?)'(?: \(\d+\))? panicked at (?:(.*), )?(\S+):(\d+):\d+:?$`)
	docTest       = lazy.Regexp(`^(\S+) - .*\(line (\d+)\)$`)
	programHash   = lazy.Regexp(`-[0-9a-f]{16}$`)
)

// saidFailed is a test's status until the list of failures, since its own output may look like a result.
const saidFailed Status = "said to fail"

// maxHeld bounds the bytes that are held of one program's tests, until its summary.
const maxHeld = listRoom

// A cargoProgram is one test program, whose output hooks/cargo-test.sh has kept.
type cargoProgram struct {
	ledger  *ledger
	crate   Place
	name    string
	started bool
	// depth is above 1 within a run that a test started, and printed.
	depth int
	tests []*Test
	named map[string]*Test
	held  int
	// listing is set in the list of the failures' names. told are the tests that each stream is explaining.
	listing bool
	told    map[string]*Test
	last    string // the last line of stdout
}

func readCargo(l *ledger, r report) error {
	p := cargoProgram{ledger: l, crate: Place{"cargo", l.dir}, named: map[string]*Test{}, told: map[string]*Test{}}
	exit, complaint := "", ""
	err := eachLine(r, func(line string) error {
		kind, line, _ := strings.Cut(line, " ")
		switch line = strings.TrimRight(text.Plain(strings.Clone(line[:min(len(line), maxLine)])), " \r"); kind {
		case "folder":
			p.crate.Path = cmp.Or(l.relative(".", line), l.dir)
		case "program":
			p.name = programHash().ReplaceAllString(line, "")
		case "out":
			p.read(line)
		case "err":
			complaint = cmp.Or(line, complaint)
			p.explain(kind, line)
		case "exit":
			exit = line
		default:
			return fmt.Errorf("%.40q is no kind of line", kind)
		}
		return nil
	})
	l.see(p.crate)
	if p.depth > 0 && libtestResult().MatchString(p.last) { // a run within a test crashed
		p.depth = 1
		p.read(p.last)
	}
	switch {
	case exit == "" || p.depth > 0:
		if p.settle(nil); exit != "" && exit != "0" {
			l.broke(p.crate, "the test program "+p.name+" ended with exit "+exit, complaint)
		}
		l.unfinished("cargo")
	case !p.started && p.name == "rustdoc" && exit == "0":
	case !p.started: // harness = false
		t := *p.test(p.name)
		if main := p.named["main"]; main != nil {
			t.File, t.Line, t.Message = main.File, main.Line, main.Message
		}
		if t.Status = Passed; exit != "0" {
			t.Status, t.Message = Failed, cmp.Or(t.Message, complaint, "exit "+exit)
		}
		l.add(p.crate, t)
	}
	return err
}

func (p *cargoProgram) test(name string) *Test {
	t := p.named[name]
	if t == nil {
		t = &Test{Name: name}
		if m := docTest().FindStringSubmatch(name); m != nil {
			t.File = p.file(m[1])
			t.Line, _ = strconv.Atoi(m[2])
		}
		if p.held += testOverhead + len(name); p.held < maxHeld {
			p.named[name], p.tests = t, append(p.tests, t)
		}
	}
	return t
}

// file places a path that starts at the workspace, which is the crate's folder or one above it.
func (p *cargoProgram) file(name string) string {
	for root := p.crate.Path; ; root = path.Dir(root) {
		file := p.ledger.relative(root, name)
		if root != p.crate.Path && strings.HasPrefix(file, p.crate.Path+"/") {
			return file
		}
		if root == "." {
			return p.ledger.relative(p.crate.Path, name)
		}
	}
}

func (p *cargoProgram) read(line string) {
	p.last = cmp.Or(line, p.last)
	if libtestStart().MatchString(line) {
		p.started = true
		p.depth++
	} else if m := libtestResult().FindStringSubmatch(line); m != nil && p.depth > 0 {
		if p.depth--; p.depth == 0 {
			var counts Counts
			_, _ = fmt.Sscan(strings.Join(m[1:], " "), &counts.Passed, &counts.Failed, &counts.Skipped) // digits
			p.settle(&counts)
		}
	} else if p.depth == 1 {
		p.readOwn(line)
	}
}

func (p *cargoProgram) readOwn(line string) {
	if m := libtestOutput().FindStringSubmatch(line); m != nil {
		p.told["out"], p.listing = p.test(m[1]), false
	} else if line == "failures:" || line == "successes:" {
		p.told["out"], p.listing = nil, line == "failures:"
	} else if name, listed := strings.CutPrefix(line, "    "); listed && p.listing {
		p.test(libtestName(name)).Status = Failed
	} else if m := libtestTest().FindStringSubmatch(line); m != nil && p.told["out"] == nil {
		// With --nocapture the result may come lines later, and the list of failures settles it.
		t := p.test(m[1])
		switch result, why, _ := strings.Cut(m[2], ", "); result {
		case "ignored":
			t.Status, t.Message = Skipped, why
		case "FAILED":
			t.Status = saidFailed
		default:
			t.Status = Passed
		}
	} else {
		p.explain("out", line)
	}
}

func libtestName(listed string) string {
	if m := libtestTest().FindStringSubmatch("test " + listed + " ..."); m != nil {
		return m[1]
	}
	return listed
}

// explain adds a line to the message of the test that its stream is telling of.
func (p *cargoProgram) explain(stream, line string) {
	if m := rustPanic().FindStringSubmatch(line); m != nil {
		if p.told[stream] == nil || stream == "err" {
			p.told[stream] = p.test(m[1])
		}
		t := p.told[stream]
		if t.Message, line = "", m[2]; !docTest().MatchString(t.Name) {
			t.File = p.file(m[3])
			t.Line, _ = strconv.Atoi(m[4])
		}
	}
	if strings.HasPrefix(line, "note: run with") || line == "stack backtrace:" {
		p.told[stream] = &Test{}
	}
	if t := p.told[stream]; t != nil && line != "" && p.held < maxHeld && len(t.Message) < maxMessage {
		p.held += len(line)
		grow(&t.Message, line)
	}
}

// settle enters the tests. The summary, if there is one, has the last word on how many there were.
func (p *cargoProgram) settle(summary *Counts) {
	l := p.ledger
	before := l.Counts
	left := *cmp.Or(summary, &Counts{len(p.tests), len(p.tests), len(p.tests)})
	for _, t := range p.tests {
		if t.Status == saidFailed && summary == nil {
			t.Status = Failed
		} else if t.Status == saidFailed {
			t.Status = Passed
		}
		if t.Status == "" || *left.of(t.Status) == 0 {
			continue
		}
		if *left.of(t.Status)--; t.Status == Passed {
			t.Message = ""
		}
		l.add(p.crate, *t)
	}
	if summary != nil {
		l.Counts = before.Plus(*summary)
	}
	p.tests, p.held, p.listing = nil, 0, false
	clear(p.named)
	clear(p.told)
}

var cargoBuildFailure = lazy.Regexp("^error: (?:could not compile|failed to run custom build command for) (`.+?`)")

// cargoBuilds names a crate that does not build. Tests build crates too, so only the exit code says
// that this was a failure.
type cargoBuilds struct {
	ledger       *ledger
	first, where string // the compiler's first error
}

func (c *cargoBuilds) read(line string) {
	if m := cargoBuildFailure().FindStringSubmatch(line); m != nil && c.ledger.unbuiltCrate == "" {
		c.ledger.unbuiltCrate = strings.TrimSuffix("building "+m[1]+": "+c.where+c.first, ": ")
	} else if c.first == "" && (strings.HasPrefix(line, "error: ") || strings.HasPrefix(line, "error[E")) {
		c.first = line
	} else if where, ok := strings.CutPrefix(strings.TrimSpace(line), "--> "); ok && c.first != "" && c.where == "" {
		c.where = where + ": "
	}
}
