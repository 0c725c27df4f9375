//go:build linux

package main

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/guest/wire"
)

// A log is a row of numbered files, all full but the last. The oldest go.
const (
	segmentPrefix = "log."
	segmentSize   = 1 << 20
	keptSegments  = 4 // beside the one that is being written

	followPause = 50 * time.Millisecond
)

func (d jobDir) segment(n int) string { return d.path(segmentPrefix + strconv.Itoa(n)) }

// segments returns the numbers of the first file and the last, or -1.
func (d jobDir) segments() (first, last int) {
	first, last = -1, -1
	entries, _ := os.ReadDir(string(d))
	for _, entry := range entries {
		if n, err := strconv.Atoi(strings.TrimPrefix(entry.Name(), segmentPrefix)); err == nil {
			if last = max(last, n); first < 0 || n < first {
				first = n
			}
		}
	}
	return first, last
}

type logWriter struct {
	dir   jobDir
	file  *os.File
	total int
}

// write drops what it cannot store: a full disk must not stop the job.
func (w *logWriter) write(data []byte) {
	for len(data) > 0 {
		if w.total%segmentSize == 0 {
			n := w.total / segmentSize
			_ = w.file.Close()
			w.file, _ = os.Create(w.dir.segment(n))
			_ = os.Remove(w.dir.segment(n - keptSegments - 1))
		}
		n := min(len(data), segmentSize-w.total%segmentSize)
		_, _ = w.file.Write(data[:n])
		w.total, data = w.total+n, data[n:]
	}
}

// sendLog is wire.OpLogs, but for its last Reply.
func sendLog(s wire.Stream, req wire.Request) error {
	_, id := req.Token.Parts()
	dir := dirOf(id)
	_, err := dir.load()
	if err == nil {
		reply(s, wire.Reply{}, nil)
	}
	for at := int64(0); err == nil; {
		job, _ := dir.load() // before the copy, which then has the last of the output
		if at, err = dir.copyLog(output{s}, at); !req.Follow || !job.Running {
			break
		}
		select {
		case <-s.Gone:
			return nil
		case <-time.After(followPause):
		}
	}
	return err
}

// copyLog writes the log from an offset on, and returns the offset of its end.
func (d jobDir) copyLog(w io.Writer, at int64) (int64, error) {
	first, last := d.segments()
	for n := max(first, int(at/segmentSize)); n <= last; n++ {
		file, err := os.Open(d.segment(n))
		if err != nil {
			continue
		}
		start := int64(n) * segmentSize
		if at < start {
			_, _ = fmt.Fprintf(w, "\n[ca-sandbox: %d bytes of output were dropped]\n", start-at)
			at = start
		}
		copied, err := io.Copy(w, io.NewSectionReader(file, at-start, segmentSize))
		_ = file.Close()
		if at += copied; err != nil {
			return at, err
		}
	}
	return at, nil
}
