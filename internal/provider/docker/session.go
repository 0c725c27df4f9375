package docker

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/container/agent"
	"github.com/sandbox/sandbox/internal/guest"
	"github.com/sandbox/sandbox/internal/guest/wire"
	"github.com/sandbox/sandbox/internal/sandbox"
)

const (
	// agentVariable, as "always" or "never", decides whether commands go through
	// the agent, whatever HoldSessions says.
	agentVariable = "CA_SANDBOX_AGENT"
	// coldSpell is how long commands do without an agent that could not be had.
	coldSpell = 5 * time.Minute
	// buildPatience is how long commands wait for the agent to be compiled, before
	// they go without it for now.
	buildPatience = 10 * time.Second
)

type sessions struct {
	pool agent.Pool
	hold bool
	cold sync.Map // the ids that are in a coldSpell

	mu    sync.Mutex
	build *build
}

// A build gets the agent's program in the background.
type build struct {
	cancel   context.CancelFunc
	patience time.Time
	done     chan struct{}
	err      error // once done
}

// HoldSessions keeps a connection to each box open between calls. Call it before any other method.
func (p *Provider) HoldSessions() { p.sessions.hold = true }

// CloseSessions closes those connections, and leaves the boxes running.
func (p *Provider) CloseSessions() {
	p.sessions.pool.Close()
	p.sessions.mu.Lock()
	defer p.sessions.mu.Unlock()
	if b := p.sessions.build; b != nil {
		b.cancel()
		<-b.done
		p.sessions.build = nil
	}
}

// agentIsAtHand reports whether a session can be opened without a long wait.
func (p *Provider) agentIsAtHand(ctx context.Context) bool {
	b := p.startBuild(ctx)
	select {
	case <-b.done:
	case <-ctx.Done():
	case <-time.After(time.Until(b.patience)):
	}
	return b.finished() && b.err == nil
}

func (b *build) finished() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

// startBuild returns the build, beginning one if there is none or it failed a while ago.
func (p *Provider) startBuild(ctx context.Context) *build {
	p.sessions.mu.Lock()
	defer p.sessions.mu.Unlock()
	if b := p.sessions.build; b != nil && !(b.finished() && b.err != nil && time.Since(b.patience) > coldSpell) {
		return b
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	b := &build{cancel: cancel, patience: time.Now().Add(buildPatience), done: make(chan struct{})}
	go func() {
		defer close(b.done)
		defer cancel()
		_, b.err = guest.Builder{Engine: p.engine, HostOnly: true}.Executable(ctx, guest.Agent())
	}()
	p.sessions.build = b
	return b
}

// session returns a sandbox's session. If it has none, locate finds a running box.
func (p *Provider) session(ctx context.Context, id string, locate func(context.Context, string) (string, error)) (*agent.Session, error) {
	return p.sessions.pool.Get(ctx, id, func() (*agent.Session, error) {
		ref, err := locate(ctx, id)
		if err != nil {
			return nil, err
		}
		var session *agent.Session
		executable, err := guest.Builder{Engine: p.engine, Images: p.images, ID: id}.Executable(ctx, guest.Agent())
		if err == nil {
			session, err = agent.Open(ctx, p.engine, ref, executable)
		}
		if err != nil && ctx.Err() == nil && !container.IsStopped(err) { // a guest that fakes it costs us only another try
			p.sessions.cold.Store(id, true)
			time.AfterFunc(coldSpell, func() { p.sessions.cold.Delete(id) })
		}
		return session, err
	})
}

// launchWarm is launch through the agent, where one is wanted and can be had.
// If it returns false the command has not run.
func (p *Provider) launchWarm(ctx context.Context, id string, x container.Exec) (ref string, run container.Execution, ok bool) {
	p.keepTethered(ctx, id)
	mode := p.engine.Env.Get(agentVariable)
	if _, cold := p.sessions.cold.Load(id); cold || mode == "never" || mode != "always" && !(p.sessions.hold && p.agentIsAtHand(ctx)) {
		return "", run, false
	}
	session, err := p.session(ctx, id, p.wake)
	if err != nil {
		return "", run, false
	}
	x.Via = session
	run = p.engine.Exec(ctx, session.Container, x)
	return session.Container, run, launched(run)
}

// Dial implements sandbox.Dialer. It starts no box: a browser that tries again
// must not undo a stop.
func (p *Provider) Dial(ctx context.Context, id string, port int) (sandbox.Conn, error) {
	session, err := p.session(ctx, id, p.running)
	if err != nil {
		return nil, err
	}
	stream, _, err := session.Ask(ctx, wire.Request{Op: wire.OpDial, Port: port})
	if err != nil {
		return nil, fmt.Errorf("port %d of sandbox '%s': %w", port, id, err)
	}
	return stream, nil
}

// running returns a sandbox's box, unless it is stopped.
func (p *Provider) running(ctx context.Context, id string) (ref string, err error) {
	found, err := p.find(ctx, id)
	if err == nil && !found.box.Running() {
		err = sandbox.WithHint(fmt.Errorf("sandbox '%s' is stopped", id), "start its server again with `sandbox exec --detach`")
	}
	return found.box.Ref, err
}
