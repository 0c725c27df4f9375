package testrun

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/text/lazy"
)

const maxTAPDepth = 32

var (
	tapPoint = lazy.Regexp(`^(not )?ok(?: (\d+))?(?: -)?(?: (.*?))??` +
		`(?: ?# (?i:(skip|todo)\S* ?(.*)|time=([\d.]+)ms))?(?: \{)?$`)
	tapPlan   = lazy.Regexp(`^1\.\.(\d{1,9})\b`)
	tapScript = lazy.Regexp(`^\S+\.([cm]?[jt]sx?|t)$`)
)

// tapOutput reads TAP, as node-tap and Bats print it. A point that sums up a subtest is not counted.
// Hooked runners print TAP too, and so do tests, so it counts only if no other runner reported.
type tapOutput struct {
	ledger *ledger
	own    *ledger // nil until the first version or plan
	open   bool
	// planned and points are those of the top level. planned is -1 until it is known.
	planned, points int
	levels          [maxTAPDepth + 1]tapLevel
	// pending is the last point, whose diagnostics may follow.
	pending *Test
	inYAML  bool
}

type tapLevel struct {
	name   string // of the subtest that is open at this level
	filled bool   // it had points or a plan
	failed bool
}

func (o *tapOutput) read(line string) {
	if version := strings.HasPrefix(line, "TAP version 1"); version || !o.open && tapPlan().MatchString(line) {
		o.close()
		if o.own == nil {
			o.own = newLedger(o.ledger.root, o.ledger.dir)
		}
		o.open, o.planned, o.points = true, -1, 0
	}
	body := strings.TrimLeft(line, " ")
	if o.pending != nil && (o.inYAML || body == "---") {
		o.inYAML = body != "..."
		o.diagnose(body)
		return
	}
	depth := (len(line) - len(body)) / 4
	if !o.open {
		return
	}
	if depth >= maxTAPDepth {
		if tapPoint().MatchString(body) {
			o.own.wasCut(fmt.Sprintf("TAP subtests are nested more than %d deep", maxTAPDepth))
		}
		return
	}
	if name, ok := strings.CutPrefix(body, "# Subtest: "); ok {
		o.levels[depth] = tapLevel{name: name}
	} else if m := tapPlan().FindStringSubmatch(body); m != nil && depth == 0 {
		o.planned, _ = strconv.Atoi(m[1])
	} else if m != nil {
		o.levels[depth-1].filled = true
	} else if m := tapPoint().FindStringSubmatch(body); m != nil {
		o.point(depth, m)
	} else if strings.HasPrefix(body, "Bail out!") {
		o.own.broke(Place{"tap", ""}, "TAP", body)
	} else if comment, ok := strings.CutPrefix(body, "# "); ok && o.pending != nil &&
		o.pending.Status == Failed && o.points != o.planned {
		grow(&o.pending.Message, comment)
	}
	o.open = o.points != o.planned
}

func (o *tapOutput) point(depth int, m []string) {
	o.flush()
	t := Test{Status: Passed, DurationMs: milliseconds(m[6], "ms")}
	if m[4] != "" {
		t.Status, t.Message = Skipped, m[5]
	} else if m[1] != "" {
		t.Status = Failed
	}
	var names []string
	for _, level := range o.levels[:depth] {
		names = append(names, level.name)
	}
	if names = append(names, cmp.Or(m[3], m[2])); tapScript().MatchString(names[0]) {
		t.File = o.own.relative(o.own.dir, names[0])
		o.own.see(Place{"tap", t.File})
	}
	t.Name = strings.Join(slices.DeleteFunc(names, func(name string) bool { return name == "" }), " > ")
	if sub := o.levels[depth]; !sub.filled || t.Status == Failed && !sub.failed {
		o.pending = &t
	}
	if o.levels[depth] = (tapLevel{}); depth == 0 {
		o.points++
	} else {
		parent := &o.levels[depth-1]
		parent.filled, parent.failed = true, parent.failed || t.Status == Failed
	}
}

func (o *tapOutput) diagnose(line string) {
	t := o.pending
	switch key, value, _ := strings.Cut(line, ": "); {
	case t.Status != Failed || line == "---" || line == "...":
	case (key == "line" || key == "lineNumber") && t.Line == 0:
		t.Line, _ = strconv.Atoi(value)
	case key == "file" || key == "fileName":
		t.File = cmp.Or(t.File, o.own.relative(o.own.dir, value))
	default:
		grow(&t.Message, line)
	}
}

func (o *tapOutput) flush() {
	if o.pending != nil {
		o.own.add(Place{"tap", o.pending.File}, *o.pending)
	}
	o.pending, o.inYAML = nil, false
}

func (o *tapOutput) close() {
	if o.flush(); o.open {
		o.own.unfinished("tap")
	}
}

func (o *tapOutput) end() {
	o.close()
	if l, own := o.ledger, o.own; own != nil && len(l.Runners) == 0 {
		l.Runners, l.Counts, l.Tests, l.Seen = []string{"tap"}, own.Counts, own.Tests, own.Seen
		l.broken, l.cut = cmp.Or(l.broken, own.broken), cmp.Or(l.cut, own.cut)
		l.Halted, l.Cut = append(l.Halted, own.Halted...), own.Cut
	}
}
