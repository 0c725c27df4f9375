package box

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/text"
)

// A junitGroup is one suite, or all of them.
type junitGroup struct {
	Name     string       `xml:"name,attr"`
	Tests    int          `xml:"tests,attr"`
	Failures int          `xml:"failures,attr"`
	Errors   int          `xml:"errors,attr"`
	Skipped  int          `xml:"skipped,attr"`
	Time     seconds      `xml:"time,attr"`
	Suites   []junitGroup `xml:"testsuite"`
	Cases    []junitCases `xml:"testcase"`
}

// junitCases are written one at a time, since there may be very many.
type junitCases struct {
	suite string
	tests []TestCase
}

type junitCase struct {
	Name      string     `xml:"name,attr"`
	Classname string     `xml:"classname,attr"`
	File      string     `xml:"file,attr,omitempty"`
	Line      int        `xml:"line,attr,omitempty"`
	Time      seconds    `xml:"time,attr"`
	Failure   *junitText `xml:"failure"`
	Error     *junitText `xml:"error"`
	Skipped   *junitText `xml:"skipped"`
}

type junitText struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

type seconds time.Duration

func (s seconds) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%.3f", time.Duration(s).Seconds()), nil
}

// WriteJUnit writes the result as JUnit XML. Unless the status is Passed, that holds a failure or an
// error: a failed step, a run with no tests and what we left out are each a case with an error.
func (r TestResult) WriteJUnit(w io.Writer) error {
	all := junitGroup{Name: "sandbox test"}
	for _, s := range r.Suites {
		suite := junitGroup{Name: text.Line(s.Command + " (in " + s.Dir + ")"), Time: seconds(s.Duration)}
		suite.add(s.Tests...)
		whole := TestCase{Name: s.Command, Status: Errored, DurationMs: s.Duration.Milliseconds()}
		switch {
		case s.Status == Errored:
			whole.Message = "the tests did not run to their end\n" + s.Output
		case s.Status == Failed && (s.FailedStep != "" || suite.Failures == 0):
			whole.Message = cmp.Or(s.FailedStep, fmt.Sprint("exit ", s.ExitCode)) + "\n" + s.Output
		case len(s.Tests) > 0:
			whole.Status = ""
		case s.Status == NoTests:
			whole.Status, whole.Message = Skipped, "no tests ran"
		default: // there is only an exit code
			whole.Status = Passed
		}
		if whole.Status != "" {
			suite.add(whole)
		}
		all.addSuite(suite)
	}
	rest := junitGroup{Name: "sandbox"}
	for _, left := range r.LeftOut {
		status := map[bool]TestStatus{true: Errored, false: Skipped}[left.Ours]
		rest.add(TestCase{Name: "left out: " + left.Path, Status: status, Message: left.Reason})
	}
	if r.Status != Passed && all.Failures+all.Errors+rest.Errors == 0 {
		why := strings.Join(append([]string{string(r.Status)}, r.Hints...), ": ")
		rest.add(TestCase{Name: "sandbox test", Status: Errored, Message: why})
	}
	if rest.Tests > 0 {
		all.addSuite(rest)
	}
	e := xml.NewEncoder(w)
	e.Indent("", "  ")
	_, err := io.WriteString(w, xml.Header)
	root := xml.StartElement{Name: xml.Name{Local: "testsuites"}}
	return cmp.Or(err, e.EncodeElement(all, root), e.EncodeToken(xml.CharData("\n")), e.Close())
}

func (g *junitGroup) add(tests ...TestCase) {
	g.Cases, g.Tests = append(g.Cases, junitCases{g.Name, tests}), g.Tests+len(tests)
	counts := map[TestStatus]*int{Failed: &g.Failures, Errored: &g.Errors, Skipped: &g.Skipped}
	for _, t := range tests {
		if count := counts[t.Status]; count != nil {
			*count++
		}
	}
}

func (g *junitGroup) addSuite(s junitGroup) {
	g.Suites, g.Tests, g.Time = append(g.Suites, s), g.Tests+s.Tests, g.Time+s.Time
	g.Failures, g.Errors, g.Skipped = g.Failures+s.Failures, g.Errors+s.Errors, g.Skipped+s.Skipped
}

func (cases junitCases) MarshalXML(e *xml.Encoder, start xml.StartElement) (err error) {
	for _, t := range cases.tests {
		c := junitCase{
			Name: text.Clean(t.Name), Classname: cmp.Or(text.Line(t.File), cases.suite),
			File: text.Clean(t.File), Line: t.Line, Time: seconds(t.DurationMs) * seconds(time.Millisecond),
		}
		first, _, _ := strings.Cut(t.Message, "\n")
		switch why := (&junitText{Message: text.Clean(first), Text: text.Clean(t.Message)}); t.Status {
		case Failed:
			c.Failure = why
		case Errored:
			c.Error = why
		case Skipped:
			c.Skipped = why
		}
		err = cmp.Or(err, e.EncodeElement(c, start))
	}
	return err
}
