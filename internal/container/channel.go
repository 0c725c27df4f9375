package container

import (
	"bytes"
	"cmp"
	"io"
	"strings"
	"sync"
	"time"
)

const (
	// maxReport is the most that a pipe takes in one piece.
	maxReport = 4096
	// maxHold is how long bytes that may start a report are kept from a peer who
	// could be waiting for them before it sends more input.
	maxHold = 500 * time.Millisecond
)

// A channel is one output stream of a conversation. It takes the wrapper's
// reports out, and passes the rest on.
type channel struct {
	talk   *conversation
	prefix []byte
	dst    io.Writer

	mu    sync.Mutex
	held  []byte // the end of the stream so far, if it may start a report
	timer *time.Timer
	ended bool
}

func newChannel(talk *conversation, token string, dst io.Writer) *channel {
	return &channel{talk: talk, prefix: []byte("\x1e" + token + " "), dst: cmp.Or(dst, io.Discard)}
}

func (c *channel) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer != nil {
		c.timer.Stop()
	}
	var err error
	if theirs := c.scan(p); len(theirs) > 0 {
		_, err = c.dst.Write(theirs)
	}
	if x := c.talk.exec; len(c.held) > 0 && x.streamed() && x.Stdin != nil {
		c.timer = time.AfterFunc(maxHold, c.flush)
	}
	return len(p), err
}

// flush passes on what is held. After the last report that is only padding.
func (c *channel) flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return
	}
	if theirs := c.talk.commandOutput(c.held); len(theirs) > 0 {
		_, _ = c.dst.Write(theirs)
	}
	c.held = nil
}

// scan acts on the reports in p, and returns the rest.
func (c *channel) scan(p []byte) (theirs []byte) {
	if len(c.held) > 0 {
		p, c.held = append(c.held, p...), nil
	}
	for {
		at := c.nextReport(p)
		before := c.talk.commandOutput(p[:at])
		if at == len(p) && theirs == nil {
			return before
		}
		theirs, p = append(theirs, before...), p[at:]
		line, rest, whole := bytes.Cut(p, []byte("\n"))
		if !whole {
			c.held = bytes.Clone(p)
			return theirs
		}
		c.ended = c.talk.report(c, strings.Fields(string(line[len(c.prefix):]))) || c.ended
		p = rest
	}
}

// nextReport is where a report, or what may become one, starts in p; else len(p).
func (c *channel) nextReport(p []byte) int {
	for at := 0; ; at++ {
		skip := bytes.IndexByte(p[at:], c.prefix[0])
		if skip < 0 {
			return len(p)
		}
		at += skip
		rest := p[at:]
		n := min(len(rest), len(c.prefix))
		if bytes.Equal(rest[:n], c.prefix[:n]) && (len(rest) < maxReport || bytes.IndexByte(rest[:maxReport], '\n') >= 0) {
			return at
		}
	}
}
