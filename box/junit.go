package box

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/text"
)

// A junitSuite's cases are its tests, and then those that stand for all else.
type junitSuite struct {
	name         string
	duration     time.Duration
	tests, extra []TestCase
}

type junitCase struct {
	XMLName   xml.Name   `xml:"testcase"`
	Name      string     `xml:"name,attr"`
	Classname string     `xml:"classname,attr"`
	File      string     `xml:"file,attr,omitempty"`
	Line      int        `xml:"line,attr,omitempty"`
	Time      string     `xml:"time,attr"`
	Failure   *junitText `xml:"failure"`
	Error     *junitText `xml:"error"`
	Skipped   *junitText `xml:"skipped"`
}

type junitText struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes the result as JUnit XML. Unless the status is Passed, that holds a failure or an
// error: a failed step, a run with no tests and what we left out are each a case with an error.
func (r TestResult) WriteJUnit(w io.Writer) error {
	suites := r.junitSuites()
	e := xml.NewEncoder(w)
	e.Indent("", "  ")
	root := junitElement("testsuites", "sandbox test", suites...)
	_, err := io.WriteString(w, xml.Header)
	err = errors.Join(err, e.EncodeToken(root))
	for _, s := range suites {
		element := junitElement("testsuite", s.name, s)
		err = cmp.Or(err, e.EncodeToken(element))
		for _, cases := range [][]TestCase{s.tests, s.extra} {
			for _, t := range cases {
				err = cmp.Or(err, e.Encode(newJUnitCase(s.name, t)))
			}
		}
		err = cmp.Or(err, e.EncodeToken(element.End()))
	}
	return cmp.Or(err, e.EncodeToken(root.End()), e.EncodeToken(xml.CharData("\n")), e.Close())
}

func (r TestResult) junitSuites() (suites []junitSuite) {
	for _, s := range r.Suites {
		suite := junitSuite{name: s.Command + " (in " + s.Dir + ")", duration: s.Duration, tests: s.Tests}
		whole := TestCase{Name: s.Command, Status: Errored, Duration: s.Duration}
		switch {
		case s.Status == Errored:
			whole.Message = "the tests did not run to their end\n" + s.Output
		case s.Status == Failed && (s.FailedStep != "" || countOf(Failed, suite) == 0):
			whole.Message = cmp.Or(s.FailedStep, fmt.Sprint("exit ", s.ExitCode)) + "\n" + s.Output
		case len(s.Tests) > 0:
			whole.Status = ""
		case s.Status == NoTests:
			whole.Status, whole.Message = Skipped, "no tests ran"
		default: // there is only an exit code
			whole.Status = Passed
		}
		if whole.Status != "" {
			suite.extra = []TestCase{whole}
		}
		suites = append(suites, suite)
	}
	rest := junitSuite{name: "sandbox"}
	for _, left := range r.LeftOut {
		t := TestCase{Name: "left out: " + left.Path, Status: Skipped, Message: left.Reason}
		if left.Ours {
			t.Status = Errored
		}
		rest.extra = append(rest.extra, t)
	}
	all := append(slices.Clip(suites), rest)
	if r.Status != Passed && countOf(Failed, all...)+countOf(Errored, all...) == 0 {
		why := strings.Join(append([]string{string(r.Status)}, r.Hints...), ": ")
		rest.extra = append(rest.extra, TestCase{Name: "sandbox test", Status: Errored, Message: why})
	}
	if len(rest.extra) > 0 {
		suites = append(suites, rest)
	}
	return suites
}

func countOf(status TestStatus, suites ...junitSuite) (n int) {
	for _, s := range suites {
		for _, cases := range [][]TestCase{s.tests, s.extra} {
			for _, t := range cases {
				if t.Status == status {
					n++
				}
			}
		}
	}
	return n
}

func junitElement(tag, name string, suites ...junitSuite) xml.StartElement {
	var tests int
	var took time.Duration
	for _, s := range suites {
		tests, took = tests+len(s.tests)+len(s.extra), took+s.duration
	}
	element := xml.StartElement{Name: xml.Name{Local: tag}}
	for _, pair := range [][2]string{
		{"name", text.Line(name)}, {"tests", fmt.Sprint(tests)}, {"failures", fmt.Sprint(countOf(Failed, suites...))},
		{"errors", fmt.Sprint(countOf(Errored, suites...))}, {"skipped", fmt.Sprint(countOf(Skipped, suites...))},
		{"time", junitTime(took)},
	} {
		element.Attr = append(element.Attr, xml.Attr{Name: xml.Name{Local: pair[0]}, Value: pair[1]})
	}
	return element
}

func junitTime(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }

func newJUnitCase(suite string, t TestCase) junitCase {
	c := junitCase{
		Name: text.Clean(t.Name), Classname: text.Line(cmp.Or(t.File, suite)),
		File: text.Clean(t.File), Line: t.Line, Time: junitTime(t.Duration),
	}
	first, _, _ := strings.Cut(t.Message, "\n")
	why := &junitText{Message: text.Clean(first), Text: text.Clean(t.Message)}
	switch t.Status {
	case Failed:
		c.Failure = why
	case Errored:
		c.Error = why
	case Skipped:
		c.Skipped = why
	}
	return c
}
