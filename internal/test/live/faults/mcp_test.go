package faults

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// agentsTurn is a client's side of an MCP session, whose commands go through the
// agent. Each request has its place in the list as its id.
func agentsTurn(t *trial) []string {
	call := func(id int, tool, arguments string) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"sandbox_%s","arguments":%s}}`,
			id, tool, arguments)
	}
	return []string{
		`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},` +
			`"clientInfo":{"name":"test","version":"1"}}}` +
			"\n" + `{"jsonrpc":"2.0","method":"notifications/initialized"}`,
		call(1, "create", fmt.Sprintf(`{"source":%q}`, t.world.folder)),
		call(2, "exec", `{"command":"echo >>runs; sleep 0.2"}`),
		call(3, "write_file", `{"path":"new","content":"text"}`),
		call(4, "exec", `{"command":"echo counted-$(wc -l <runs)"}`),
	}
}

// wantTurnEnded allows a tool's error, since that is how the server reports a fault.
func (t *trial) wantTurnEnded() {
	for _, info := range live.Decode[[]box.Info](t.Must("list", "--json")) {
		t.expect(info.State == "stopped" && !info.KeptUntil.IsZero(), "a box that is kept must be stopped, and expire")
		t.Must("destroy", info.ID)
	}
	t.WantNothingLeft()
	t.expect(!strings.Contains(t.result.Stdout, "counted-2"), "the command ran twice")
	if t.plan.fault == &noFault || len(t.plan.fault.codes) == 0 && !strings.Contains(t.result.Stdout, `"isError":true`) {
		t.wantPrinted("counted-1")
	}
}

// converse feeds p an agent's requests, each once the last is answered, and then closes its input.
func (t *trial) converse(p *live.Process) (finish func()) {
	theirs, ours, err := os.Pipe()
	live.Check(t.T, err)
	p.Cmd.Stdin = theirs
	ended, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		defer ours.Close()
		for id, request := range agentsTurn(t) {
			_, _ = io.WriteString(ours, request+"\n") // a fault may have ended the server
			for !strings.Contains(p.Stdout(), fmt.Sprintf(`"jsonrpc":"2.0","id":%d,`, id)) {
				select {
				case <-ended:
					return
				case <-time.After(10 * time.Millisecond):
				}
			}
		}
	}()
	return func() {
		close(ended)
		<-done
		live.Check(t.T, theirs.Close())
	}
}
