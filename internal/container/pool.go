package container

import (
	"context"
	"sync"
)

// A Pool keeps one session for each sandbox. Its zero value is empty.
type Pool struct {
	mu      sync.Mutex
	opening map[string]chan struct{}
	sandbox map[*Session]string // of each open session, retired ones too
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
	if p.opening == nil {
		p.opening, p.sandbox = make(map[string]chan struct{}), make(map[*Session]string)
	}
	for session, its := range p.sandbox {
		if its == id && session.usable() {
			return session, nil, false
		}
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
	p.sandbox[session] = id
	go func() {
		<-session.ended
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.sandbox, session)
	}()
}

// Close closes every session that is open now.
func (p *Pool) Close() {
	var closing sync.WaitGroup
	p.mu.Lock()
	for session := range p.sandbox {
		closing.Go(session.Close)
	}
	p.mu.Unlock()
	closing.Wait()
}
