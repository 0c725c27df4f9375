package mcp

import (
	"bytes"
	"context"
	"errors"
	"path"
	"sync"
	"time"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/capture"
)

const (
	outputDir = ".sandbox-output" // in the box's home
	// saveBytes is how much output may wait here before it is moved to the box.
	saveBytes = 4 << 20
)

var errOverflow = errors.New("the output passed its limit")

// An output is one stream of a command. Both its ends stay here, and all of it
// goes to a file in the box once a reply has to be cut.
type output struct {
	ctx          context.Context
	box          *box.Box
	inHome, file string
	overflow     func(error) // ends the command

	mu         sync.Mutex
	head, tail capture.Buffer
	total      int64
	unsaved    []byte

	saving      sync.Mutex // keeps the parts in order
	begun, lost bool
}

func newOutput(ctx context.Context, b *box.Box, name string, overflow func(error)) *output {
	return &output{
		ctx: ctx, box: b, inHome: outputDir + "/" + name, file: path.Join(sandbox.HomeDir, outputDir, name),
		head: capture.Buffer{Limit: maxReplyBytes / 2}, tail: capture.Buffer{Limit: maxReplyBytes / 2, Tail: true},
		overflow: overflow,
	}
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	_, _ = o.head.Write(p)
	_, _ = o.tail.Write(p)
	o.total += int64(len(p))
	o.unsaved = append(o.unsaved, p...)
	waiting, total := len(o.unsaved), o.total
	o.mu.Unlock()
	if total > dockerexec.ExecMaxBytes {
		o.overflow(errOverflow)
	}
	if waiting >= saveBytes {
		o.save()
	}
	return len(p), nil
}

// save brings the file up to date, and returns its name unless a part was lost.
func (o *output) save() string {
	o.saving.Lock()
	defer o.saving.Unlock()
	o.mu.Lock()
	part := o.unsaved
	o.unsaved = nil
	o.mu.Unlock()
	if len(part) > 0 && !o.lost {
		// HOME is elsewhere in an unconfined box, whose file calls allow for that.
		script := `mkdir -p "$HOME/${1%/*}" && cat >"$HOME/$1"`
		if o.begun {
			script = `cat >>"$HOME/$1"`
		}
		argv := []string{"sh", "-c", script, "sh", o.inHome}
		result, err := o.box.Exec(o.ctx, box.Command{Argv: argv, Stdin: bytes.NewReader(part), Timeout: replyTime})
		o.begun, o.lost = true, err != nil || result.ExitCode != 0
	}
	if o.lost {
		return ""
	}
	return o.file
}

// saveBy is save for a reply that is due. A slow save goes on after it.
func (o *output) saveBy(due time.Time) string {
	saved := make(chan string, 1)
	go func() { saved <- o.save() }()
	select {
	case file := <-saved:
		return file
	case <-time.After(time.Until(due)):
		return o.file
	}
}

// A view is an output at one moment.
type view struct {
	head, tail string
	total      int64
}

func (o *output) view() view {
	o.mu.Lock()
	defer o.mu.Unlock()
	head, _ := o.head.Text()
	tail, _ := o.tail.Text()
	return view{head, tail, o.total}
}

func (v view) within(room int) (text string, cut bool) {
	if v.total <= int64(room) {
		return v.head, false
	}
	return ends(v.head, v.tail, v.total, room), true
}
