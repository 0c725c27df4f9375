package testrun

import (
	"cmp"
	"errors"
	"strings"
)

var automakeStatuses = map[string]Status{
	"PASS": Passed, "SKIP": Skipped, "XFAIL": Skipped, "FAIL": Failed, "XPASS": Failed, "ERROR": Failed,
}

// readAutomake reads the .trs file of one test script, which may hold several results.
func readAutomake(l *ledger, r report) error {
	found := false
	err := eachLine(r, func(line string) error {
		rest, isResult := strings.CutPrefix(line, ":test-result: ")
		if !isResult {
			return nil
		}
		result, name, _ := strings.Cut(strings.TrimSpace(rest), " ")
		t := Test{Name: r.source + " " + name, Status: cmp.Or(automakeStatuses[result], Failed)}
		if found = true; t.Status == Failed {
			t.Message = result + ": its output is in " + r.source + ".log"
		}
		l.add(Place{"automake", r.folder}, t)
		return nil
	})
	if err == nil && !found {
		return errors.New(r.source + ".trs has no result")
	}
	return err
}
