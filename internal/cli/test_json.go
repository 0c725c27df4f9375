package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"os"

	"github.com/sandbox/sandbox/box"
)

// printTestResult prints the result without its tests, and puts those in one at a time, since there may be very many.
func printTestResult(result box.TestResult) error {
	const opening = `"tests":[` // within a string, the quotes would be escaped
	suites := result.Suites
	result.Suites = []box.SuiteResult{}
	result.Hints, result.Notes, result.LeftOut = list(result.Hints), list(result.Notes), list(result.LeftOut)
	for _, s := range suites {
		s.Runners, s.Tests = list(s.Runners), []box.TestCase{}
		result.Suites = append(result.Suites, s)
	}
	terminal := isTerminal(os.Stdout)
	rest, err := encodeJSON(result, terminal)
	out := bufio.NewWriter(os.Stdout) // it keeps its first error for Flush
	for _, s := range suites {
		var before []byte
		before, rest, _ = bytes.Cut(rest, []byte(opening))
		fmt.Fprintf(out, "%s%s", before, opening)
		separator := ""
		for _, t := range s.Tests {
			one, failure := encodeJSON(t, terminal)
			fmt.Fprintf(out, "%s%s", separator, bytes.TrimSpace(one))
			separator, err = ",", cmp.Or(err, failure)
		}
	}
	fmt.Fprintf(out, "%s", rest)
	if err = cmp.Or(err, out.Flush()); err != nil {
		return fmt.Errorf("printing the result: %w", err)
	}
	return nil
}
