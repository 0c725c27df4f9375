package testrun

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unique"
)

// readRecords reads one run of a runner. A record is a line of six fields with tabs between: kind,
// file, line, milliseconds, name and message. A vertical tab stands for a newline. The kinds are:
//
//	begin                    first; the file is the working folder, and the name is the runner
//	passed, failed, skipped  a test
//	alias                    the name is the Alias of the next test
//	seen                     a file that was collected
//	broken                   a failure that is no test's
//	end                      last, and missing if the runner did not finish
func readRecords(l *ledger, r report) error {
	var run Place
	ended, alias := false, ""
	err := eachLine(r, func(line string) error {
		fields := strings.Split(strings.ReplaceAll(line, "\v", "\n"), "\t")
		if len(fields) != 6 || ended || (fields[0] == "begin") != (run.Runner == "") {
			return errors.New("a record is out of shape or out of order")
		}
		t := Test{
			Status:     Status(unique.Make(fields[0]).Value()), // which does not keep the line
			File:       l.relative(run.Path, fields[1]),
			DurationMs: milliseconds(fields[3], "ms"), Name: fields[4], Message: fields[5],
		}
		t.Line, _ = strconv.Atoi(fields[2])
		at := run
		if run.Runner != "go" {
			at.Path = cmp.Or(t.File, run.Path)
		}
		switch t.Status {
		case "begin":
			if run = (Place{runnerNamed(t.Name).name, cmp.Or(t.File, l.dir)}); run.Runner == "" {
				return fmt.Errorf("%.40q is no runner", t.Name)
			}
			if l.ran(run.Runner); run.Runner == "go" { // even if its TestMain runs nothing
				l.see(run)
			}
		case Passed, Failed, Skipped:
			t.Alias, alias = alias, ""
			l.add(at, t)
		case "alias":
			alias = t.Name
		case "seen":
			l.see(at)
		case "broken":
			where := at.Path
			if t.Line > 0 {
				where += ":" + strconv.Itoa(t.Line)
			}
			l.broke(at, strings.TrimSpace(fmt.Sprint(run.Runner, " ", where, " ", t.Name)), t.Message)
		case "end":
			ended = true
		default:
			return fmt.Errorf("%.40q is no kind of record", fields[0])
		}
		return nil
	})
	if err == nil && !ended {
		l.unfinished(cmp.Or(run.Runner, "a runner"))
	}
	return err
}
