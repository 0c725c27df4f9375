package codemode

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/shell"
)

const (
	// startAllowance is how much longer than its command's deadline a bridge may last.
	startAllowance      = 5 * time.Minute
	housekeepingTimeout = time.Minute
	// quitTime is how long the pump gets to end by itself before it is killed.
	quitTime = 5 * time.Second

	enterScript = `export CA_SANDBOX_TOOLS="$1" PATH="$1/bin:$PATH" PYTHONPATH="$1/bin${PYTHONPATH:+:$PYTHONPATH}"
		shift
		exec "$@"`
	// A broken connection ends stdin early, so the size is checked.
	replyScript = `cd "$1" && cat >draft && [ $(wc -c <draft) -eq "$2" ] && mv draft reply`
	closeScript = `echo quit 1<>"$1/bell"; rm -rf "$1"`
)

var (
	//go:embed pump.sh
	pumpScript string
	//go:embed mcp-client.sh
	shellClient string
	//go:embed mcp_client.py
	pythonClient string
)

// Runner is a provider's Exec.
type Runner func(context.Context, sandbox.ExecRequest) (sandbox.Outcome, error)

type bridge struct {
	gate
	exec Runner
	id   string
	dir  string // in the sandbox

	slots   chan struct{}
	working sync.WaitGroup
	mu      sync.Mutex
	cancels map[string]context.CancelFunc // of every request so far
	calls   []*sandbox.ToolCall
}

// Exec runs req with a bridge to servers, which ends with it. With no servers it is exec.
func Exec(
	ctx context.Context, exec Runner, req sandbox.ExecRequest, servers ToolServers, allow []string,
) (sandbox.Outcome, error) {
	if servers == nil {
		return exec(ctx, req)
	}
	b := &bridge{
		gate: gate{servers: servers, allow: allow}, exec: exec, id: req.ID,
		slots: make(chan struct{}, maxInFlight), cancels: make(map[string]context.CancelFunc),
	}
	pumping, killPump := context.WithCancel(ctx)
	defer killPump()
	rings, pumped := b.startPump(pumping, req.Timeout+startAllowance)
	if !rings.Scan() || !strings.HasPrefix(rings.Text(), "ready /") {
		killPump()
		err := <-pumped
		if reason := dockerexec.ReasonOf(ctx); reason != "" {
			return sandbox.Outcome{KilledBy: reason, Notice: "the command was not started."}, nil
		}
		return sandbox.Outcome{}, err
	}
	b.dir = strings.TrimPrefix(rings.Text(), "ready ")

	// Any housekeeping starts a stopped sandbox, so none may begin once the command is being ended.
	serving, endCalls := context.WithTimeout(ctx, req.Timeout)
	defer endCalls()
	b.working.Go(func() {
		for rings.Scan() {
			b.dispatch(serving, rings.Text())
		}
		endCalls()
		killPump()
	})
	req.Argv = shell.Argv(enterScript, append([]string{b.dir}, req.Argv...)...)
	outcome, err := exec(ctx, req)
	endCalls()
	if err == nil && outcome.KilledBy == "" {
		_, _ = b.housekeep(ctx, sandbox.ExecRequest{Argv: shell.Script(closeScript, b.dir)})
		defer time.AfterFunc(quitTime, killPump).Stop()
	} else {
		killPump()
	}
	<-pumped
	b.working.Wait()
	for _, call := range b.calls {
		outcome.ToolCalls = append(outcome.ToolCalls, *call)
	}
	return outcome, err
}

// startPump returns the pump's lines, and the reason why it ended.
func (b *bridge) startPump(ctx context.Context, life time.Duration) (*bufio.Scanner, <-chan error) {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { _, _ = io.Copy(io.Discard, r) })
	ended := make(chan error, 1)
	go func() {
		var complaint text.Log
		outcome, err := b.housekeep(ctx, sandbox.ExecRequest{
			Argv: shell.Script(pumpScript, rand.Text(), strings.Join(b.servers.Names(), " "), shellClient, pythonClient,
				strconv.Itoa(maxRequest), strconv.Itoa(int(life.Seconds()))),
			Stdout: w, Stderr: &complaint, Timeout: life,
		})
		_ = w.Close()
		ended <- cmp.Or(err, fmt.Errorf("the bridge to the MCP tools did not start, and nor did the command: %s",
			cmp.Or(complaint.Tail(), outcome.Notice, "exit "+strconv.Itoa(outcome.ExitCode))))
	}()
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, 2*maxRequest)
	return lines, ended
}

func (b *bridge) housekeep(ctx context.Context, req sandbox.ExecRequest) (sandbox.Outcome, error) {
	req.ID, req.Timeout, req.MaxBytes = b.id, cmp.Or(req.Timeout, housekeepingTimeout), dockerexec.Unlimited
	req.Stdout, req.Stderr = cmp.Or(req.Stdout, io.Discard), cmp.Or(req.Stderr, io.Discard)
	req.Housekeeping, req.KillOnCancel = true, true
	return b.exec(ctx, req)
}

// reply gives a waiting client its exit code and its output. A reply that is
// lost is not made good: the tool has run.
func (b *bridge) reply(ctx context.Context, name string, code int, output []byte) {
	data := slices.Concat([]byte(strconv.Itoa(code)+"\n"), output, []byte("\n"))
	_, _ = b.housekeep(ctx, sandbox.ExecRequest{
		Argv: shell.Script(replyScript, b.dir+"/calls/"+name, strconv.Itoa(len(data))), Stdin: bytes.NewReader(data),
	})
}
