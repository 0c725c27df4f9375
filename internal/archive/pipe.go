package archive

import (
	"cmp"
	"io"
)

// Pipe connects a producer of a stream to its consumer, and returns when both
// have. It succeeds only if the producer ran to its end, even when the consumer
// did not read that far. The failure that came first is the one reported.
func Pipe(produce func(io.Writer) error, consume func(io.Reader) error) error {
	r, w := io.Pipe()
	produced := make(chan error, 1)
	go func() {
		err := produce(w)
		produced <- err
		w.CloseWithError(err)
	}()
	err := consume(r)
	if err == nil {
		_, _ = io.Copy(io.Discard, r) // its error is the producer's
	}
	select {
	case first := <-produced:
		return cmp.Or(first, err)
	default:
		_ = r.Close() // never fails
		<-produced
		return err
	}
}
