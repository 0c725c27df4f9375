package wire

import (
	"bytes"
	"errors"
	"io"
	"sync"
)

// A Stream is a two-way pipe within a Mux. It is safe for one reader beside one
// writer, and Close frees both. The end that opened it writes first.
type Stream struct {
	mux     *Mux
	id      uint32
	preface []byte // goes before the first frame; the writer's

	closed    chan struct{} // by us
	over      chan struct{} // closed when gone is set
	closeOnce sync.Once

	mu      sync.Mutex
	changed sync.Cond
	unread  bytes.Buffer
	owed    int  // bytes read and not yet credited
	credit  int  // bytes that we may send
	ended   bool // the other end has sent all its data
	gone    bool // either end, or the pipe, has closed
}

func (s *Stream) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.changed.Broadcast()
}

func (s *Stream) cut() {
	s.update(func() {
		if !s.gone {
			s.gone = true
			close(s.over)
		}
	})
}

// Gone is closed once either end has closed the stream, or the pipe has ended.
func (s *Stream) Gone() <-chan struct{} { return s.over }

func (s *Stream) deliver(data []byte) (err error) {
	s.update(func() {
		if s.unread.Len()+len(data) > window {
			err = errors.New("more data than there was credit for")
		} else if !s.ended {
			s.unread.Write(data)
		}
	})
	return err
}

// Read returns io.EOF only if the other end called CloseWrite. What arrived
// before a close can still be read.
func (s *Stream) Read(p []byte) (int, error) {
	s.mu.Lock()
	for s.unread.Len() == 0 && !s.ended && !s.gone {
		s.changed.Wait()
	}
	if s.unread.Len() == 0 {
		defer s.mu.Unlock()
		if s.ended {
			return 0, io.EOF
		}
		return 0, ErrClosed
	}
	n, _ := s.unread.Read(p)
	var grant int
	if s.owed += n; s.owed >= window/4 {
		grant, s.owed = s.owed, 0
	}
	s.mu.Unlock()
	if grant > 0 {
		_ = s.send(header(nil, frameCredit, s.id, grant)) // the next read finds out
	}
	return n, nil
}

func (s *Stream) Write(p []byte) (written int, err error) {
	for written < len(p) {
		s.mu.Lock()
		for s.credit == 0 && !s.gone {
			s.changed.Wait()
		}
		n, gone := min(len(p)-written, s.credit, maxData), s.gone
		s.credit -= n
		s.mu.Unlock()
		if gone {
			return written, ErrClosed
		}
		frame := append(newFrame(n), s.preface...)
		s.preface = nil
		if err := s.send(append(header(frame, frameData, s.id, n), p[written:written+n]...)); err != nil {
			return written, err
		}
		written += n
	}
	return written, nil
}

// CloseWrite sends the end of the data, and leaves reading open.
func (s *Stream) CloseWrite() error { return s.send(header(nil, frameEnd, s.id, 0)) }

// Close ends the stream both ways. It does not wait for the pipe.
func (s *Stream) Close() error {
	s.closeOnce.Do(func() {
		close(s.closed)
		s.cut()
		s.mux.mu.Lock()
		delete(s.mux.streams, s.id)
		s.mux.mu.Unlock()
		go func() {
			select {
			case s.mux.frames <- header(nil, frameClose, s.id, 0):
			case <-s.mux.done:
			}
		}()
	})
	return nil
}

func (s *Stream) send(frame []byte) error {
	select {
	case s.mux.frames <- frame:
		return nil
	case <-s.closed:
	case <-s.mux.done:
	}
	return ErrClosed
}
