package container

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"strconv"
	"strings"
	"sync"
)

const (
	maxReport    = 256
	maxComplaint = 4 << 10
)

// A conversation is our side of the talk with the wrapper in exec.sh. It takes
// the wrapper's reports out of stderr, and holds stdin back until the first.
type conversation struct {
	ctx    context.Context
	exec   Exec
	prefix []byte
	// answered is closed when stdin may go on: to the setup line if the command
	// is released, and to its end if not.
	answered chan struct{}

	mu        sync.Mutex
	released  bool
	over      bool
	begin     []string
	end       []string
	held      []byte // the end of stderr so far, if it may start a report
	complaint []byte // output from before the command could have any: docker's
}

func newConversation(ctx context.Context, token string, x Exec) *conversation {
	x.Stdout, x.Stderr = cmp.Or(x.Stdout, io.Discard), cmp.Or(x.Stderr, io.Discard)
	return &conversation{ctx: ctx, exec: x, prefix: []byte("\x1e" + token + " "), answered: make(chan struct{})}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (c *conversation) stdin() io.Reader {
	input := io.Reader(strings.NewReader(c.exec.setupLine()))
	if c.exec.Stdin != nil {
		input = io.MultiReader(input, c.exec.Stdin)
	}
	return readerFunc(func(p []byte) (int, error) {
		<-c.answered
		if !c.released {
			return 0, io.EOF
		}
		return input.Read(p)
	})
}

func (c *conversation) stdout() io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		c.mu.Lock()
		theirs := c.commandOutput(p)
		c.mu.Unlock()
		return write(c.exec.Stdout, theirs, len(p))
	})
}

func (c *conversation) stderr() io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		c.mu.Lock()
		theirs := c.scan(p)
		c.mu.Unlock()
		return write(c.exec.Stderr, theirs, len(p))
	})
}

func write(w io.Writer, p []byte, consumed int) (int, error) {
	if len(p) == 0 {
		return consumed, nil
	}
	_, err := w.Write(p)
	return consumed, err
}

// commandOutput returns p if it can be the command's, and else files it as docker's.
func (c *conversation) commandOutput(p []byte) []byte {
	if c.released {
		return p
	}
	c.complaint = append(c.complaint, p[:min(len(p), maxComplaint-len(c.complaint))]...)
	return nil
}

// scan acts on the reports in p, and returns the rest.
func (c *conversation) scan(p []byte) (theirs []byte) {
	if len(c.held) == 0 && bytes.IndexByte(p, c.prefix[0]) < 0 {
		return c.commandOutput(p)
	}
	p, c.held = append(c.held, p...), nil
	for {
		at := bytes.IndexByte(p, c.prefix[0])
		if at < 0 {
			return append(theirs, c.commandOutput(p)...)
		}
		theirs, p = append(theirs, c.commandOutput(p[:at])...), p[at:]
		if n := min(len(p), len(c.prefix)); bytes.Equal(p[:n], c.prefix[:n]) {
			line, _, whole := bytes.Cut(p[:min(len(p), maxReport)], []byte("\n"))
			if whole {
				c.report(strings.Fields(string(line[len(c.prefix):])))
				p = p[len(line)+1:]
				continue
			}
			if len(p) < maxReport {
				c.held = p
				return theirs
			}
		}
		theirs, p = append(theirs, c.commandOutput(p[:1])...), p[1:]
	}
}

func (c *conversation) report(words []string) {
	switch {
	case len(words) >= 5 && words[0] == "begin" && c.begin == nil && !c.over:
		c.begin = words[1:]
		c.released = c.ctx.Err() == nil
		close(c.answered)
	case len(words) == 3 && words[0] == "end" && c.released:
		c.end = words[1:]
	}
}

// finish ends the talk, and writes what it learned into run.
func (c *conversation) finish(run *Execution) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.over = true
	if c.begin == nil {
		close(c.answered)
	}
	if run.Client.KilledBy == "" {
		_, _ = write(c.exec.Stderr, c.commandOutput(c.held), 0)
	}
	if run.Released = c.released; !run.Released {
		run.Client.Stderr = c.complaint
		return
	}
	run.wrapper = wrapperState{pid: number(c.begin[0]), started: number(c.begin[1]), boot: number(c.begin[2]), ooms: number(c.begin[3])}
	run.EgressMark = strings.Join(c.begin[4:], " ")
	if c.end != nil && run.Client.KilledBy == "" && number(c.end[0]) == int64(run.Client.Code) {
		run.Ended = true
		run.OOMKilled = run.Client.Code != 0 && number(c.end[1]) > run.wrapper.ooms
	}
}

func number(word string) int64 {
	n, _ := strconv.ParseInt(word, 10, 64)
	return n
}
