package container

import (
	"context"
	"sync"
)

// A Pool keeps one session for each sandbox. Its zero value is empty.
type Pool struct {
	mu      sync.Mutex
	current map[string]*Session
	opening map[string]chan struct{}
	all     map[*Session]bool // retired ones too
}

// Get returns a sandbox's session, calling open if it has none that is usable.
// Others who want the same one meanwhile wait, for as long as their ctx allows.
func (p *Pool) Get(ctx context.Context, id string, open func() (*Session, error)) (*Session, error) {
	for {
		session, turn, mine := p.claim(id)
		if session != nil {
			return session, nil
		}
		if mine {
			session, err := open()
			p.add(id, session)
			close(turn)
			return session, err
		}
		select {
		case <-turn:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (p *Pool) claim(id string) (session *Session, turn chan struct{}, mine bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.all == nil {
		p.current, p.opening, p.all = make(map[string]*Session), make(map[string]chan struct{}), make(map[*Session]bool)
	}
	if session := p.current[id]; session != nil && session.usable() {
		return session, nil, false
	}
	if mine = p.opening[id] == nil; mine {
		p.opening[id] = make(chan struct{})
	}
	return nil, p.opening[id], mine
}

func (p *Pool) add(id string, session *Session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.opening, id)
	if session == nil {
		return
	}
	p.current[id], p.all[session] = session, true
	go func() {
		<-session.ended
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.all, session)
		if p.current[id] == session {
			delete(p.current, id)
		}
	}()
}

// Close closes every session that is open now.
func (p *Pool) Close() {
	var closing sync.WaitGroup
	p.mu.Lock()
	for session := range p.all {
		closing.Go(session.Close)
	}
	p.mu.Unlock()
	closing.Wait()
}
