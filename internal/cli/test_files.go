package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
)

// testFiles are the files of --junit and --log. Either may be nil.
type testFiles struct{ junit, log *os.File }

// openTestFiles comes first, so that a bad path costs no run, and no earlier report outlives a crash.
func openTestFiles(junit, log string) (f testFiles, err error) {
	open := func(flag, name string) *os.File {
		if name == "" || err != nil {
			return nil
		}
		file, failure := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o666)
		if failure != nil {
			err = sandbox.Usagef("cannot write --%s '%s': %v", flag, name, errors.Unwrap(failure))
		}
		return file
	}
	if junit != "" && junit == log {
		return f, sandbox.Usagef("--junit and --log name the same file")
	}
	f.log = open("log", log)
	f.junit = open("junit", junit)
	return f, err
}

// logging adds the phases of a create, and their output, to the log.
func (f testFiles) logging(p box.Progress) box.Progress {
	if f.log == nil {
		return p
	}
	also := func(prefix string, shown func(string)) func(string) {
		return func(line string) {
			if fmt.Fprintln(f.log, prefix+text.Mask(line)); shown != nil {
				shown(line)
			}
		}
	}
	p.Phase, p.Line = also("ca-sandbox: ", p.Phase), also("", p.Line)
	return p
}

// finish writes the report, in which failure is the reason for a run that has no result.
func (f testFiles) finish(result box.TestResult, failure error) (err error) {
	if failure != nil {
		result.Hints = append([]string{text.Mask(failure.Error())}, result.Hints...)
	}
	if f.log != nil {
		if failure != nil {
			fmt.Fprintln(f.log, "ca-sandbox:", result.Hints[0])
		}
		err = f.log.Close()
	}
	if f.junit != nil {
		err = errors.Join(err, result.WriteJUnit(f.junit), f.junit.Close())
	}
	return err
}
