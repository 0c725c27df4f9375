package testrun

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/internal/text"
)

const (
	// maxLine is how much of a line of output is looked at, and maxRecord how much of one in a report.
	maxLine, maxRecord = 2 << 10, 32 << 10
	// maxReports is for all the reports of one suite.
	maxReports = 2 << 30
)

// A Reader makes the Account of one suite from its output and its reports, in bounded memory.
type Reader struct {
	mu       sync.Mutex
	ledger   *ledger
	streams  []*stream
	words    words
	steps    steps
	symptoms []int // those that have been seen
}

// NewReader is for a suite that runs command in dir, which is relative to the repository.
func NewReader(site Site, dir, command string) *Reader {
	return &Reader{
		ledger: newLedger(site.Repository, path.Clean(dir)),
		words:  words{forwards: forwards().MatchString(command)}, steps: steps{command: command},
	}
}

// Stream returns a writer for one of the suite's streams.
func (r *Reader) Stream() io.Writer {
	s := &stream{reader: r}
	for _, runner := range runners {
		if runner.printout != nil {
			s.printouts = append(s.printouts, runner.printout(r.ledger))
		}
	}
	r.streams = append(r.streams, s)
	return s
}

type stream struct {
	reader    *Reader
	printouts []printout
	partial   []byte
}

func (s *stream) Write(p []byte) (int, error) {
	s.reader.mu.Lock()
	defer s.reader.mu.Unlock()
	for piece := range bytes.Lines(p) {
		s.partial = append(s.partial, piece[:min(len(piece), maxLine-len(s.partial))]...)
		if piece[len(piece)-1] == '\n' {
			s.endLine()
		}
	}
	return len(p), nil
}

func (s *stream) endLine() {
	line := string(s.partial)
	if s.partial = s.partial[:0]; strings.Contains(line, "\x1b") {
		line = text.Plain(line)
	}
	line = strings.TrimRight(line, " \t\r\n")
	for _, p := range s.printouts {
		p.read(line)
	}
	if line = strings.TrimSpace(line); line == "" {
		return
	}
	r := s.reader
	r.words.read(line)
	r.steps.read(line)
	for i, symptom := range symptoms {
		if hint := symptom.hintFor(line); hint != "" && !slices.Contains(r.symptoms, i) {
			r.symptoms, r.ledger.Hints = append(r.symptoms, i), append(r.ledger.Hints, hint)
			r.ledger.Lacked = r.ledger.Lacked || symptom.lack
		}
	}
}

// sharedFormats read the reports that are no one runner's.
var sharedFormats = map[string]func(*ledger, report) error{
	"records": readRecords,
	"steps":   func(l *ledger, r report) error { return readLast(r, &l.step) },
	"parts":   func(l *ledger, r report) error { return readLast(r, &l.part) },
}

// Collect reads what CollectScript prints. If that is cut or malformed, the suite does not pass.
func (r *Reader) Collect(printed io.Reader) {
	r.mu.Lock()
	defer r.mu.Unlock()
	l, all := r.ledger, bufio.NewReader(io.LimitReader(printed, maxReports))
	for {
		heading, err := all.ReadSlice('\n')
		fields := strings.Split(strings.TrimSuffix(string(heading), "\n"), "\t")
		if err != nil || len(fields) != 4 {
			break
		}
		if fields[0] == "end" {
			return
		}
		size, err := strconv.ParseInt(fields[1], 10, 64)
		read := runnerNamed(fields[0]).report
		if shared := sharedFormats[fields[0]]; shared != nil {
			read = shared
		}
		if err != nil || size < 0 || read == nil {
			break
		}
		body := io.LimitReader(all, size)
		if err := read(l, report{body, fields[0], l.relative(".", fields[2]), l.relative(".", fields[3])}); err != nil {
			l.wasCut(clip("a test report is malformed: "+err.Error(), maxName))
		}
		_, _ = io.Copy(io.Discard, body) // a failure shows at the next heading
	}
	l.wasCut(fmt.Sprintf("the test reports were removed, cut short or larger than %d GiB", maxReports>>30))
}

// eachLine calls use with the start of each of a report's lines. The last must have its end.
func eachLine(r io.Reader, use func(line string) error) error {
	lines := bufio.NewReaderSize(r, maxRecord)
	for {
		start, err := lines.ReadSlice('\n')
		line := strings.TrimSuffix(string(start), "\n")
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = lines.ReadSlice('\n')
		}
		switch {
		case errors.Is(err, io.EOF) && line == "":
			return nil
		case err != nil:
			return errors.New("it ends within a line")
		}
		if err := use(line); err != nil {
			return err
		}
	}
}
