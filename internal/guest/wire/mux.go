// Package wire is what the host and the agent in a box say to each other: many
// streams over one pipe, and the requests that open them. Neither end trusts the
// other to keep its limits.
//
// It is compiled into the agent, so it imports only the standard library.
package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
)

// A frame is its kind, a stream's number and a count. Data follows for frameData.
const (
	frameOpen byte = iota + 1
	frameData
	frameCredit // the count is how many more bytes may be sent
	frameEnd    // no more data will be sent
	frameClose  // nor read

	headerSize = 9
	maxData    = 256 << 10
	// window is how much of a stream may be sent and not yet read. So a slow
	// reader holds up only its own stream, and the pipe is always drained.
	window = 1 << 20
)

// ErrClosed means that a stream was closed before its end, or its pipe was.
var ErrClosed = errors.New("the connection to the box was closed")

// A Mux carries streams over one pipe.
type Mux struct {
	accept func(*Stream)
	frames chan []byte
	done   chan struct{}

	mu      sync.Mutex
	streams map[uint32]*Stream // nil once done
	last    uint32
}

// NewMux serves a pipe until it fails or Close is called. One end opens streams,
// and has no accept. The other's is called for each, in a goroutine of its own.
func NewMux(r io.Reader, w io.Writer, accept func(*Stream)) *Mux {
	m := &Mux{accept: accept, frames: make(chan []byte), done: make(chan struct{}), streams: make(map[uint32]*Stream)}
	go m.write(w)
	go func() {
		defer m.Close()
		for in, data := bufio.NewReader(r), make([]byte, maxData); m.receive(in, data) == nil; {
		}
	}()
	return m
}

// Done is closed when the Mux has ended.
func (m *Mux) Done() <-chan struct{} { return m.done }

// Close ends every stream. The caller closes the pipe.
func (m *Mux) Close() {
	m.mu.Lock()
	streams := m.streams
	m.streams = nil
	m.mu.Unlock()
	if streams == nil {
		return
	}
	close(m.done)
	for _, s := range streams {
		s.cut()
	}
}

// Open starts a stream, without waiting for the pipe.
func (m *Mux) Open() (*Stream, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.streams == nil {
		return nil, ErrClosed
	}
	m.last++
	s := m.add(m.last)
	s.preface = header(nil, frameOpen, s.id, 0)
	return s, nil
}

// add is called with mu held.
func (m *Mux) add(id uint32) *Stream {
	s := &Stream{mux: m, id: id, credit: window, closed: make(chan struct{}), over: make(chan struct{})}
	s.changed.L = &s.mu
	m.streams[id] = s
	return s
}

// A largeFrame is used again once it is written: at full speed, allocating would
// cost more than copying.
type largeFrame [2*headerSize + maxData]byte

var largeFrames = sync.Pool{New: func() any { return new(largeFrame) }}

// newFrame returns an empty frame with room for two headers and size bytes.
func newFrame(size int) []byte {
	if size < maxData/16 {
		return make([]byte, 0, 2*headerSize+size)
	}
	return largeFrames.Get().(*largeFrame)[:0]
}

func header(b []byte, kind byte, id uint32, count int) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(append(b, kind), id), uint32(count))
}

func (m *Mux) write(w io.Writer) {
	for {
		select {
		case frame := <-m.frames:
			if _, err := w.Write(frame); err != nil {
				m.Close()
			}
			if cap(frame) == len(largeFrame{}) {
				largeFrames.Put((*largeFrame)(frame[:cap(frame)]))
			}
		case <-m.done:
			return
		}
	}
}

// receive acts on one frame. It never waits for a stream's reader or for the pipe's.
func (m *Mux) receive(r io.Reader, buffer []byte) error {
	if _, err := io.ReadFull(r, buffer[:headerSize]); err != nil {
		return err
	}
	kind, id, count := buffer[0], binary.BigEndian.Uint32(buffer[1:]), binary.BigEndian.Uint32(buffer[5:])
	if kind < frameOpen || kind > frameClose || count > window || kind == frameData && count > maxData || kind == frameOpen && m.accept == nil {
		return fmt.Errorf("a bad frame: kind %d, count %d", kind, count)
	}
	if kind == frameData {
		if _, err := io.ReadFull(r, buffer[:count]); err != nil {
			return err
		}
	}
	m.mu.Lock()
	s, over := m.streams[id], m.streams == nil
	if kind == frameOpen && s == nil && !over {
		go m.accept(m.add(id))
	}
	m.mu.Unlock()
	switch {
	case over:
		return ErrClosed
	case s == nil: // new, or closed at our end
	case kind == frameData:
		return s.deliver(buffer[:count])
	case kind == frameCredit:
		s.update(func() { s.credit = min(window, s.credit+int(count)) })
	case kind == frameEnd:
		s.update(func() { s.ended = true })
	case kind == frameClose:
		s.cut()
	}
	return nil
}
