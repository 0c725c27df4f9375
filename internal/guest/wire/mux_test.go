package wire

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"testing"
)

func TestStreamsArriveWholeAndApart(t *testing.T) {
	ourIn, theirOut := io.Pipe()
	theirIn, ourOut := io.Pipe()
	defer ourOut.Close()
	defer theirOut.Close()
	NewMux(theirIn, theirOut, func(s *Stream) {
		defer s.Close()
		if _, err := io.Copy(s, s); err == nil {
			_ = s.CloseWrite()
		}
	})
	m := NewMux(ourIn, ourOut, nil)

	stalled, _ := m.Open()
	go func() { _, _ = stalled.Write(make([]byte, 8*window)) }()
	defer stalled.Close()
	var all sync.WaitGroup
	for i := range 20 {
		all.Go(func() {
			data := make([]byte, 1+i*i*window/100)
			_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(data)
			s, _ := m.Open()
			defer s.Close()
			go func() {
				_, _ = s.Write(data)
				_ = s.CloseWrite()
			}()
			if back, err := io.ReadAll(s); err != nil || !bytes.Equal(back, data) {
				t.Errorf("sent %d bytes, got %d, %v", len(data), len(back), err)
			}
		})
	}
	all.Wait()
}

// FuzzHostilePeer checks that whatever the box sends, however often, we keep at
// most a window of it, and that a cut never reads as an end.
func FuzzHostilePeer(f *testing.F) {
	f.Add(append(header(nil, frameData, 1, maxData), make([]byte, maxData)...))
	for kind := range frameClose + 2 {
		for _, count := range []int{0, 3, window, 1<<31 - 1} {
			f.Add(append(header(nil, kind, 1, count), "abc"...))
		}
	}
	f.Fuzz(func(t *testing.T, frames []byte) {
		r, w := io.Pipe()
		m := NewMux(r, io.Discard, nil)
		s, _ := m.Open()
		go func() {
			_, _ = w.Write(bytes.Repeat(frames, 40))
			_ = w.Close()
		}()
		<-m.Done()
		_ = r.Close()
		kept, err := io.ReadAll(s)
		if len(kept) > window || s.credit > window || !errors.Is(err, ErrClosed) && !bytes.Contains(frames, []byte{frameEnd}) {
			t.Errorf("kept %d bytes, with credit for %d: %v", len(kept), s.credit, err)
		}
	})
}
