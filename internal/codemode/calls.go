package codemode

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// The limits of one bridge.
const (
	maxRequest  = 4 << 20
	maxValue    = 16 << 20
	maxInFlight = 8 // more wait their turn
	maxRequests = 10_000
	callTimeout = 5 * time.Minute
)

var requestName = lazy.Regexp(`^[A-Za-z0-9]{1,32}$`)

// dispatch acts on a line of the pump's, which the guest may have written.
func (b *bridge) dispatch(ctx context.Context, line string) {
	what, rest, _ := strings.Cut(line, " ")
	name, encoded, _ := strings.Cut(rest, " ")
	if cancel := b.cancels[name]; cancel != nil {
		if what == "drop" {
			cancel()
		}
		return // a request is served once
	}
	if what != "ask" || !requestName().MatchString(name) {
		return
	}
	select {
	case b.slots <- struct{}{}:
	case <-ctx.Done():
		return
	}
	callCtx, cancel := context.WithTimeout(ctx, callTimeout)
	tooMany := len(b.cancels) >= maxRequests
	if !tooMany {
		b.cancels[name] = cancel
	}
	b.working.Go(func() {
		defer func() { <-b.slots }()
		defer cancel()
		value, err := json.RawMessage(nil), refuse("one command may make %d requests", maxRequests)
		if !tooMany {
			value, err = b.serve(callCtx, encoded)
		}
		if !errors.Is(callCtx.Err(), context.Canceled) && ctx.Err() == nil {
			code, output := render(value, err)
			b.reply(ctx, name, code, output)
		}
	})
}

// serve answers a request: its kind, a server and a tool, each on a line, and then the arguments.
func (b *bridge) serve(ctx context.Context, encoded string) (json.RawMessage, error) {
	request, err := base64.StdEncoding.DecodeString(encoded)
	parts := bytes.SplitN(request, []byte("\n"), 4)
	if err != nil || len(parts) != 4 {
		return nil, errors.New("the request was garbled")
	}
	server, tool := string(parts[1]), string(parts[2])
	if string(parts[0]) == "list-tools" {
		return b.list(ctx, server)
	}

	call := &sandbox.ToolCall{Server: fmt.Sprintf("%.100s", server), Tool: fmt.Sprintf("%.200s", tool)}
	began := time.Now()
	b.mu.Lock()
	b.calls = append(b.calls, call)
	b.mu.Unlock()
	value, err := json.RawMessage(nil), refuse("a request may have %d MiB", maxRequest>>20)
	if len(request) <= maxRequest {
		value, err = b.call(ctx, server, tool, parts[3])
	}
	call.DurationMs = time.Since(began).Milliseconds()
	switch {
	case err == nil:
		call.Outcome = "ok"
	case errors.As(err, new(refusal)):
		call.Outcome = "refused"
	case ctx.Err() != nil:
		call.Outcome = "cancelled"
		err = fmt.Errorf("no reply in %v; the tool may have run, and was not called again", callTimeout)
	default:
		call.Outcome = "error"
	}
	return value, err
}

// render returns mcp-client's exit code and output.
func render(value json.RawMessage, err error) (int, []byte) {
	var line bytes.Buffer
	if err == nil {
		err = json.Compact(&line, value)
	}
	switch {
	case errors.Is(err, errBadArguments):
		return 2, []byte("mcp-client: " + err.Error())
	case err != nil:
		return 1, fmt.Appendf(nil, "mcp-client: %.65536s", err)
	case line.Len() > maxValue:
		return 1, fmt.Appendf(nil, "mcp-client: the tool ran, but its value has more than %d MiB", maxValue>>20)
	}
	return 0, line.Bytes()
}
