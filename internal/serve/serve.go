// Package serve gives a program in another language the library, over lines of JSON. The program is
// the user's own, and as trusted as the command line. It and we come in one package, so the protocol has no versions.
package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
)

// A request is answered once. One with the method "cancel" is not: it ends the request that has its ID.
type request struct {
	ID     int64
	Method string
	Box    string
	Params json.RawMessage
}

// A reply has a Result or an Error. One with a Warning answers no request.
type reply struct {
	ID      int64           `json:"id,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *failure        `json:"error,omitempty"`
	Warning string          `json:"warning,omitempty"`
}

type failure struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

func failureOf(err error) *failure {
	f := &failure{Message: text.Mask(err.Error()), Hint: box.Hint(err)}
	for _, kind := range []struct {
		name string
		is   error
	}{
		{"incomplete", box.ErrIncomplete}, {"invalid", box.ErrInvalid}, {"not-found", box.ErrNotFound},
		{"unsupported", box.ErrUnsupported}, {"too-large", errTooLarge}, {"is-folder", sandbox.ErrIsDir},
		{"no-file", fs.ErrNotExist}, {"no-permission", fs.ErrPermission},
	} {
		if errors.Is(err, kind.is) {
			f.Kind = kind.name
			return f
		}
	}
	if errors.As(err, new(*dockerexec.UnavailableError)) {
		f.Kind = "unavailable"
	}
	return f
}

type server struct {
	*boxes
	writing sync.Mutex
	out     *json.Encoder

	mu      sync.Mutex
	cancels map[int64]context.CancelFunc
}

// Serve answers requests side by side until its input or ctx ends. It then ends
// them, and removes the boxes that it has made, but for those that are to be kept.
func Serve(ctx context.Context, config box.Config, in io.Reader, out io.Writer) error {
	s := &server{out: json.NewEncoder(out), cancels: map[int64]context.CancelFunc{}}
	config.Warn = func(message string) { s.send(reply{Warning: message}) }
	client, err := box.New(config)
	if err != nil {
		return err
	}
	defer client.Close()
	s.boxes = newBoxes(client)

	ctx, end := context.WithCancel(ctx)
	defer end()
	requests, unread := make(chan request), make(chan error, 1)
	go func() { unread <- read(ctx, in, requests) }()
	var working sync.WaitGroup
	for {
		select {
		case r := <-requests:
			if work := s.accept(ctx, r); work != nil {
				working.Go(work)
			}
			continue
		case err = <-unread:
		case <-ctx.Done():
		}
		end()
		working.Wait()
		return errors.Join(err, s.removeAll(ctx))
	}
}

func read(ctx context.Context, in io.Reader, requests chan<- request) error {
	for lines := json.NewDecoder(in); ; {
		var r request
		switch err := lines.Decode(&r); {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF): // a killed client may end in mid-line
			return nil
		case err != nil:
			return fmt.Errorf("reading a request: %w", err)
		}
		select {
		case requests <- r:
		case <-ctx.Done():
			return nil
		}
	}
}

// accept runs in the order of the requests, so a cancel finds the one before it.
func (s *server) accept(ctx context.Context, r request) (work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Method == "cancel" {
		if cancel := s.cancels[r.ID]; cancel != nil {
			cancel()
		}
		return nil
	}
	ctx, s.cancels[r.ID] = context.WithCancel(ctx)
	return func() {
		answer := reply{ID: r.ID}
		var err error
		if answer.Result, err = s.call(ctx, r); err != nil {
			answer.Result, answer.Error = nil, failureOf(err)
		}
		s.mu.Lock()
		s.cancels[r.ID]()
		delete(s.cancels, r.ID)
		s.mu.Unlock()
		s.send(answer)
	}
}

func (s *server) send(r reply) {
	s.writing.Lock()
	defer s.writing.Unlock()
	_ = s.out.Encode(r) // a client that has gone shows as the end of the input
}
