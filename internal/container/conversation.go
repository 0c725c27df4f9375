package container

import (
	"context"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/dockerexec"
)

const maxComplaint = 4 << 10

// A conversation is our side of the talk with the wrapper in exec.sh. It acts
// on the wrapper's reports, and holds stdin back until the first.
type conversation struct {
	ctx            context.Context
	exec           Exec
	stdout, stderr *channel
	// answered is closed when stdin may go on: to the setup line if the command
	// is released, and to its end if not.
	answered chan struct{}

	mu        sync.Mutex
	released  bool
	over      bool
	begin     []string
	ends      map[*channel][]string
	complaint []byte // output from before the command could have any: docker's
}

func newConversation(ctx context.Context, token string, x Exec) *conversation {
	c := &conversation{ctx: ctx, exec: x, answered: make(chan struct{}), ends: make(map[*channel][]string)}
	c.stdout, c.stderr = newChannel(c, token, x.Stdout), newChannel(c, token, x.Stderr)
	return c
}

// command is the docker call that carries the conversation, less its arguments.
func (c *conversation) command() dockerexec.Command {
	return dockerexec.Command{Timeout: c.exec.Timeout, MaxBytes: c.exec.MaxBytes, Stdin: c.stdin(), Stdout: c.stdout, Stderr: c.stderr}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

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

// commandOutput returns p if it can be the command's, and else files it as docker's.
func (c *conversation) commandOutput(p []byte) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.released {
		return p
	}
	c.complaint = append(c.complaint, p[:min(len(p), maxComplaint-len(c.complaint))]...)
	return nil
}

// report takes the words of a report, and tells whether it ends its channel.
func (c *conversation) report(from *channel, words []string) (end bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case len(words) >= 5 && words[0] == "begin" && c.begin == nil && !c.over:
		c.begin = words[1:]
		c.released = c.ctx.Err() == nil
		close(c.answered)
	case len(words) >= 3 && words[0] == "end" && c.released:
		c.ends[from] = words[1:]
		return true
	}
	return false
}

// finish ends the talk, and writes what it learned into run.
func (c *conversation) finish(run *Execution) {
	if run.Client.KilledBy == "" {
		c.stdout.flush()
		c.stderr.flush()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.over = true
	if c.begin == nil {
		close(c.answered)
	}
	if run.Released = c.released; !run.Released {
		run.Client.Stderr = c.complaint
		return
	}
	run.wrapper = wrapperState{pid: number(c.begin[0]), started: number(c.begin[1]), boot: number(c.begin[2]), ooms: number(c.begin[3])}
	run.EgressMark = strings.Join(c.begin[4:], " ")
	end := c.ends[c.stderr]
	if end != nil && c.ends[c.stdout] != nil && run.Client.KilledBy == "" && number(end[0]) == int64(run.Client.Code) {
		run.Ended = true
		run.OOMKilled = run.Client.Code != 0 && number(end[1]) > run.wrapper.ooms
		run.DiskExceeded = run.Client.Code != 0 && len(end) > 2
	}
}

func number(word string) int64 {
	n, _ := strconv.ParseInt(word, 10, 64)
	return n
}
