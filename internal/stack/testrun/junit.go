package testrun

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"unicode/utf8"
)

const (
	maxXMLDepth = 32
	// Text past maxXMLText bytes is dropped, and a tag or comment may have maxXMLToken.
	maxXMLText, maxXMLToken = 64 << 10, 1 << 20
)

// readJUnit reads the XML file that Surefire or Gradle writes for a class, or GoogleTest for a program.
func readJUnit(l *ledger, r report) error {
	at := Place{r.format, r.folder}
	l.see(at)
	source := &shortTexts{from: bufio.NewReader(r)}
	decoder := xml.NewDecoder(source)
	var t Test
	var open []string
	for whole := false; ; source.token = 0 {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && whole {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s in %s: %w", r.format, r.folder, err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			if open = append(open, token.Name.Local); len(open) > maxXMLDepth {
				return fmt.Errorf("%s in %s: elements are nested more than %d deep", r.format, r.folder, maxXMLDepth)
			}
			// An attempt that was made again is a flakyFailure or a rerunFailure, and is passed over.
			switch token.Name.Local {
			case "testcase":
				name := strings.Trim(attribute(token, "classname")+"."+attribute(token, "name"), ".")
				took := milliseconds(strings.ReplaceAll(attribute(token, "time"), ",", ""), "s")
				t = Test{Name: name, Status: Passed, File: r.source, DurationMs: took}
				if attribute(token, "status") == "notrun" { // GoogleTest's word for one that is disabled
					t.Status = Skipped
				}
			case "failure", "error":
				t.Status, t.Message = Failed, cmp.Or(attribute(token, "message"), attribute(token, "type"))
			case "skipped":
				if t.Status != Failed {
					t.Status, t.Message = Skipped, attribute(token, "message")
				}
			}
		case xml.CharData:
			if n := len(open); n > 0 && (open[n-1] == "failure" || open[n-1] == "error") && t.Line == 0 && t.File != "" {
				_, frame, _ := strings.Cut(string(token), "("+path.Base(t.File)+":")
				_, _ = fmt.Sscanf(frame, "%d", &t.Line) // else there is none
			}
		case xml.EndElement:
			if token.Name.Local == "testcase" {
				l.add(at, t)
			}
			open = open[:len(open)-1]
			whole = len(open) == 0 && strings.HasPrefix(token.Name.Local, "testsuite")
		}
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// shortTexts passes XML on without the ends of long texts and values, which a decoder would hold
// whole. A test's output is one text, and can be as long as it likes.
type shortTexts struct {
	from     *bufio.Reader
	closer   string // what ends the present text or value; empty in a tag
	length   int    // of that
	inEntity bool
	token    int // bytes passed on since the decoder's last token
	recent   [len("<![CDATA[")]byte
}

func (s *shortTexts) Read(p []byte) (int, error) { return 0, errors.ErrUnsupported } // the decoder uses ReadByte

// dropRest goes to the closer, unless that would split a character.
func (s *shortTexts) dropRest() {
	rest, _ := s.from.Peek(len(s.closer))
	if len(rest) > 0 && !utf8.RuneStart(rest[0]) {
		return
	}
	for ; len(rest) > 0 && string(rest) != s.closer; rest, _ = s.from.Peek(len(s.closer)) {
		_, _ = s.from.Discard(1) // it was peeked
	}
}

func (s *shortTexts) ReadByte() (byte, error) {
	if s.token++; s.token > maxXMLToken {
		return 0, fmt.Errorf("an element is longer than %d MiB", maxXMLToken>>20)
	}
	if s.length > maxXMLText && !s.inEntity && s.recent[len(s.recent)-1] != ']' {
		s.dropRest()
	}
	c, err := s.from.ReadByte()
	copy(s.recent[:], s.recent[1:])
	s.recent[len(s.recent)-1] = c
	switch {
	case s.closer != "" && string(s.recent[len(s.recent)-len(s.closer):]) != s.closer:
		s.length++
		s.inEntity = s.closer != "]]>" && (c == '&' || s.inEntity && c != ';')
	case s.closer == "]]>":
		s.closer, s.length = "<", 0
	case s.closer != "":
		s.closer, s.length, s.inEntity = "", 0, false
	case string(s.recent[:]) == "<![CDATA[":
		s.closer = "]]>"
	case c == '"' || c == '\'':
		s.closer = string(rune(c))
	case c == '>':
		s.closer = "<"
	}
	return c, err
}

// surefireCrashes notices a JVM that exited within a test. Its class has no report, and
// testFailureIgnore hides it.
type surefireCrashes struct{ ledger *ledger }

func (s surefireCrashes) read(line string) {
	if strings.HasPrefix(line, "[ERROR]") && strings.Contains(line, "forked VM terminated without properly") {
		s.ledger.unfinished("maven")
	}
}
