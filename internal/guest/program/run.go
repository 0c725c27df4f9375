//go:build linux

package main

import (
	"cmp"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/internal/guest/procs"
	"github.com/sandbox/sandbox/internal/guest/proxy"
	"github.com/sandbox/sandbox/internal/guest/wire"
)

// leaders has this session's commands, from before they start. A kill takes one out, so
// that it never does. It is guarded by turn.
var leaders = make(map[wire.Token]procs.Identity)

// run is wire.OpRun. It returns nil for a command that was not started. If the host
// leaves the stream, the command runs on until its deadline or a kill.
func run(s wire.Stream, req wire.Request) *wire.Ending {
	var before wire.Vitals
	inTurn(func() { before, leaders[req.Token] = vitals(), procs.Identity{} })
	defer inTurn(func() { delete(leaders, req.Token) })
	reply(s, wire.Reply{Vitals: before}, nil)
	if _, err := io.ReadFull(s, make([]byte, 1)); err != nil {
		return nil
	}
	var command *process
	inTurn(func() {
		if _, wanted := leaders[req.Token]; wanted {
			if command, _ = startProcess(req, 2); command != nil {
				leaders[req.Token] = command.Identity
			}
		}
	})
	if command == nil {
		return nil
	}
	reply(s, wire.Reply{Leader: command.Identity}, nil)
	if req.Input {
		go func() {
			_, _ = io.Copy(struct{ io.Writer }{command.input}, s)
			_ = command.input.Close()
		}()
	}
	var writing sync.Mutex
	ending := command.follow(func(stream int, data []byte) {
		writing.Lock()
		defer writing.Unlock()
		_ = wire.WriteRecord(s, wire.Stdout+wire.Tag(stream), data)
	})
	inTurn(func() {
		ending.OOMKilled = ending.Code != 0 && oomKills() > before.OOMKills
		command.letGo()
	})
	return &ending
}

// A process is a command or a job, with our ends of its streams.
type process struct {
	child
	req     wire.Request
	input   rawPipe
	outputs []rawPipe
	heldUp  []bool // by a background process, after follow
}

// startProcess gives a process one output for both streams, or two. With an error
// there may be a process all the same, whose output says why it did not start.
func startProcess(req wire.Request, outputs int) (*process, error) {
	p := &process{req: req, heldUp: make([]bool, outputs)}
	theirs := make([]*os.File, 1+outputs)
	var err error
	if req.Input {
		theirs[0], p.input.File, err = os.Pipe()
	} else {
		theirs[0], err = os.Open(os.DevNull)
	}
	for i := 1; i <= outputs && err == nil; i++ {
		p.outputs = append(p.outputs, rawPipe{})
		p.outputs[i-1].File, theirs[i], err = os.Pipe()
	}
	for _, file := range theirs {
		defer file.Close()
	}
	if err != nil {
		p.letGo()
		return nil, err
	}
	p.child, err = spawn(req, theirs[0], theirs[1], theirs[outputs])
	if kind, _ := req.Token.Parts(); kind == wire.Command && err == nil {
		commandNote.leave(p.PID, p.Start)
	}
	return p, err
}

// follow passes on the output until the process has exited, and keeps its deadline.
func (p *process) follow(send func(stream int, data []byte)) (ending wire.Ending) {
	var pumps sync.WaitGroup
	for i, pipe := range p.outputs {
		pumps.Go(func() { p.heldUp[i] = !pipe.pump(func(data []byte) { send(i, data) }) })
	}
	var deadline <-chan time.Time
	if p.req.Timeout > 0 {
		deadline = time.After(p.req.Timeout)
	}
	select {
	case code := <-p.exited:
		ending.Code = uint8(code)
	case <-deadline:
		ending.TimedOut = true
		inTurn(func() {
			if kind, _ := p.req.Token.Parts(); kill(p.req.Token, p.Identity) != nil && kind == wire.Command {
				_ = syscall.Kill(-1, syscall.SIGKILL) // as the host's stop would
			}
		})
	}
	for _, pipe := range p.outputs {
		_ = pipe.SetReadDeadline(time.Now().Add(p.req.Linger))
	}
	pumps.Wait()
	inTurn(func() {
		commandNote.take(p.PID, p.Start)
		ending.DiskExceeded = diskNote.take(markOf(p.req.Token)) && ending.Code != 0
	})
	return ending
}

// letGo closes our ends. A background process that still has the other would get a
// SIGPIPE, so its output goes to a cat that outlives us.
func (p *process) letGo() {
	_ = p.input.Close()
	for i, pipe := range p.outputs {
		if p.heldUp[i] {
			if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
				_, _ = spawn(wire.Request{Token: p.req.Token, Argv: []string{"/bin/cat"}}, pipe.File, null, null)
				_ = null.Close()
			}
		}
		_ = pipe.Close()
	}
}

// killAsHostAsks is wire.OpKill.
func killAsHostAsks(req wire.Request) error {
	leader := leaders[req.Token]
	delete(leaders, req.Token)
	if kind, digits := req.Token.Parts(); kind == wire.BackgroundJob {
		dirOf(digits).noteCancel()
	}
	return kill(req.Token, cmp.Or(leader, req.Leader))
}

// runTerminal runs a shell on our own streams.
func runTerminal(token wire.Token, shell string) {
	settle(1, 2)
	proxy.StartRelay()
	req := wire.Request{Token: token, Argv: []string{shell}, Env: []string{"PS1=sandbox:$PWD$ "}}
	started, _ := spawn(req, os.Stdin, os.Stdout, os.Stderr) // an error has its exit code
	code := <-started.exited
	exitNote.leave(markOf(token), code)
	os.Exit(code)
}
