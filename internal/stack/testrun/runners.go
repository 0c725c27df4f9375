package testrun

import "io"

// A printout follows a runner's results in one of a suite's streams.
type printout interface {
	// read takes each line, without colour codes or trailing space.
	read(line string)
	// end is called once the reports have been read.
	end()
}

// printouts are the runners that need no hook.
func printouts(l *ledger) []printout {
	return []printout{&goBuilds{ledger: l}, &cargoBuilds{ledger: l}, &surefireCrashes{ledger: l},
		&bunOutput{ledger: l}, &ctestOutput{ledger: l}, &mesonOutput{ledger: l}, &tapOutput{ledger: l}}
}

// A report is one file that collect.sh sent.
type report struct {
	io.Reader
	folder, source string // relative to the repository, where the format needs them
}

// formats read the reports, by the names that collect.sh gives. An error means that a report is malformed.
var formats = map[string]func(*ledger, report) error{
	"records":   readRecords, // from hooks/python, hooks/node and hooks/go-test.sh
	"steps":     func(l *ledger, r report) error { return readLast(r, &l.step) },
	"parts":     func(l *ledger, r report) error { return readLast(r, &l.part) },
	"gomodules": readGoModules,
	"cargo":     readCargo,
	"maven":     func(l *ledger, r report) error { return readJUnit(l, r, Maven) },
	"gradle":    func(l *ledger, r report) error { return readJUnit(l, r, Gradle) },
	"automake":  readAutomake,
}
